"""Carries out the commands of `keeneye eval`, from their options to their files and exit codes."""

import asyncio
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count as counter
from pathlib import Path

import typer
from pydantic import ValidationError

from bot.assets import asset
from bot.changes.git import Git, GitError
from bot.changes.scratch import scratch_repository
from bot.cli.commands.evaluation import RunOptions
from bot.cli.console import tell
from bot.cli.data_folder import make_data_folder
from bot.domain.errors import InputError
from bot.domain.phrases import count
from bot.evaluation.corpus import Arm, CorpusRepository, Selection, read_document
from bot.evaluation.folder import REGISTERED, RunFolder, Trial
from bot.evaluation.inputs import open_clone, open_repositories
from bot.evaluation.markdown import plots, to_markdown
from bot.evaluation.mining import mine
from bot.evaluation.plan import RunPlan, TrialStep, already_reviewed, estimate, require_same_cases, side_by_side
from bot.evaluation.registration import Registration
from bot.evaluation.results import TrialResult
from bot.evaluation.reviewbench.cases import PullRequest, read_reviewbench
from bot.evaluation.reviewbench.entrant import enter
from bot.evaluation.reviewbench.markdown import to_markdown as scores_to_markdown
from bot.evaluation.reviewbench.scores import score
from bot.evaluation.run import EvalRun, prompts_digest
from bot.evaluation.setting import EvalSetting, ReviewerKind
from bot.evaluation.summary import summarise
from bot.llm.providers import why_no_model
from bot.settings import Settings

_EXIT_UNFINISHED = 3


def run_evaluation(options: RunOptions) -> int:
    _require_consistent(options)
    selection = read_selection(options.selection, options.reviewbench)
    registration = read_registration(options.registration)
    settings, clones = Settings.from_environment(), _clones(options.clones)
    if options.registered:
        registration.require_fit(selection)
        options, settings = _as_registered(options, settings, registration)
    folder = RunFolder.create(options.out, options.name or ("reviewbench" if options.reviewbench else "exploratory"))
    plan = _plan(options, selection, registration, settings, folder)
    plan.require_same_models(folder)
    if options.registered:
        folder.register(registration)
    require_same_cases(folder, selection)
    _warn_of_leftovers(folder, selection)
    if work := plan.outstanding(folder):
        if not options.estimate and (reason := why_no_model(settings)):
            raise InputError(f"{reason} To see the cost alone, add --estimate.")
        cases = [trial.case for trial in work]
        if any(case.repository not in clones for case in cases):
            make_data_folder(settings.data_dir)
        try:
            with open_repositories(selection, cases, clones, settings.data_dir / "evaluation", tell) as repositories:
                stopped_by = _run_trials(work, plan, folder, repositories, options)
        except GitError as error:
            raise InputError(str(error)) from error
        if stopped_by:
            tell(f"Stopped. {stopped_by} No case was dropped, and a later run resumes from here.")
            return _EXIT_UNFINISHED
    elif options.estimate:
        typer.echo("Nothing is left to do.")
    return 0 if options.estimate else _conclude(plan, folder)


def run_entrant(pr: Path, out: Path, repo: Path, agent: str, effort: str, model: str | None, url: str | None) -> int:
    settings = Settings.from_environment()
    if url:  # registered as other clients take it, while the SDK adds the version itself
        settings = settings.model_copy(update={"anthropic_base_url": url.rstrip("/").removesuffix("/v1")})
    if reason := why_no_model(settings):
        raise InputError(reason)
    setting = EvalSetting.parse(f"effort={effort}+model={model or settings.review_model}")
    typer.echo(f"model={setting.model} effort={setting.effort}")  # the benchmark looks for its labels in the output
    try:
        report, submission = enter(read_document(pr, PullRequest, "pull request"), repo, agent, setting, settings)
    except GitError as error:
        raise InputError(f"{repo} could not be read ({error}). It needs both commits and their history.") from error
    for problem in (*report.failures, *(f"{it.file} was not read: {it.reason}." for it in report.coverage.unread)):
        tell(problem)
    if report.failures:
        return _EXIT_UNFINISHED
    try:
        out.write_text(submission.model_dump_json(indent=1) + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"The findings cannot be written to {out}: {error.strerror}.") from None
    return 0


def write_report(path: Path) -> dict[str, str]:
    """Writes a run's report into its folder. Returns what it wrote, by file name."""
    folder = RunFolder(path)
    if not (results := folder.results()):
        runs = ", ".join(str(found.parent) for found in sorted(path.glob("*/results")))
        raise InputError(f"{path} holds no results. Give the folder of one run{f': {runs}' if runs else ''}.")
    files = _report_files(path.resolve().name, results, folder.registration())
    try:
        for name, text in files.items():
            (path / name).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"The report cannot be written to {path}: {error.strerror}.") from None
    return files


def mined_selection(path: Path, ref: str, name: str | None, limit: int) -> Selection:
    checkout = open_clone(path)
    tip = checkout.resolve(ref, "--ref")
    name = name or re.sub(r"[^\w.-]+", "-", (checkout.root or checkout.folder).name.removesuffix(".git")).lstrip(".-")
    try:
        repository = CorpusRepository(name=name, branch=checkout.target_branch(tip))
    except ValidationError:
        raise InputError(f"{name!r} will not do as a name. Give one such as --name acme/shop.") from None
    try:
        with scratch_repository(checkout) as git:
            selection = mine(git, tip.commit, repository, limit, tell)
    except GitError as error:
        raise InputError(f"The history could not be read ({error}). Mine a full clone.") from error
    next_step = f"keeneye eval run --selection FILE --clone {name}={shlex.quote(str(path))}"
    tell(f"Mined {count(len(selection.cases), 'case')}. Delete those that are no bugs, then: {next_step}")
    return selection


def read_selection(path: Path | None, reviewbench: Path | None = None) -> Selection:
    if path and reviewbench:
        raise InputError("--selection and --reviewbench each name the cases. Give one of them.")
    if reviewbench:
        return read_reviewbench(reviewbench)
    return read_document(path or asset("evals/selection.yaml"), Selection, "selection")


def read_registration(path: Path | None) -> Registration:
    return read_document(path or asset("evals/preregistration.yaml"), Registration, "registration")


def _require_consistent(options: RunOptions) -> None:
    fixed_by_protocol = {
        "--reviewbench": options.reviewbench,
        "--case": options.cases,
        "--arm": options.arms,
        "--repository": options.repositories,
        "--setting": options.settings,
        "--repeats": options.repeats,
        "--ceiling": options.ceiling,
        "--name": options.name,
    }
    if options.registered and (given := [option for option, value in fixed_by_protocol.items() if value]):
        raise InputError(f"--registered runs exactly the registered protocol, so it takes no {given[0]}.")
    if not options.registered and (options.registration or (options.name or "").lower() == REGISTERED):
        raise InputError(f"--registration and the name `{REGISTERED}` are only for a run with --registered.")
    if options.judge_only and (options.no_judge or options.retry_failed):
        raise InputError("--judge-only reviews nothing, so it takes neither --no-judge nor --retry-failed.")
    if options.ceiling is not None and not 0 < options.ceiling < math.inf:
        raise InputError("--ceiling is a number of dollars above 0.")


def _clones(given: Sequence[str]) -> dict[str, Path]:
    clones = {}
    for text in given:
        name, _, path = text.partition("=")
        if not path:
            raise InputError(f"--clone {text}: write it as OWNER/NAME=PATH.")
        clones[name] = Path(path).expanduser()
    return clones


def _as_registered(options: RunOptions, settings: Settings, registration: Registration) -> tuple[RunOptions, Settings]:
    if registration.holdout and not options.holdout:
        raise InputError("The registered protocol takes in the holdout. Add --holdout to confirm that.")
    compared, arms = [registration.off, registration.on], list(map(str, registration.arms))
    pinned = registration.model_dump(include={"review_model", "meta_model", "max_dollars_per_review"})
    return (
        replace(options, name=REGISTERED, arms=arms, settings=compared, repeats=registration.repeats),
        settings.model_copy(update=pinned),
    )


def _plan(
    options: RunOptions, selection: Selection, registration: Registration, settings: Settings, folder: RunFolder
) -> RunPlan:
    cases = selection.choose(options.cases, options.arms, options.repositories, options.holdout)
    compared = list(dict.fromkeys(map(EvalSetting.parse, options.settings)))
    if not options.reviewbench and any(setting.reviewer is ReviewerKind.META_REVIEW for setting in compared):
        raise InputError("The setting meta-review is tried on golden findings, true and false. Add --reviewbench.")
    if not options.judge_only:
        trials = side_by_side(cases, compared or [EvalSetting()], options.repeats or 1)
    elif not (trials := already_reviewed(folder, cases, compared)):
        raise InputError(f"{folder.path} has no review of these cases to judge. Check --out, --name and --holdout.")
    return RunPlan(
        trials=trials,
        settings=settings,
        repositories={repository.name: repository for repository in selection.repositories},
        ceiling=options.ceiling or registration.ceiling_dollars,
        near_lines=registration.near_lines,
        allowed={TrialStep.JUDGE} if options.judge_only else {TrialStep.REVIEW} if options.no_judge else set(TrialStep),
        retry_failed=options.retry_failed,
        note=options.note,
        timed=not options.untimed,
    )


def _warn_of_leftovers(folder: RunFolder, selection: Selection) -> None:
    results, known = folder.results(), {case.id for case in selection.cases}
    remedy = "The report counts them. To start afresh, use another --name or --out."
    if older := sum(result.prompts != prompts_digest() for result in results):
        tell(f"{folder.path} holds {count(older, 'review')} made with other prompts, which are not redone. {remedy}")
    if strays := [result.case for result in results if result.case not in known]:
        reviews = count(len(strays), "review")
        tell(f"{folder.path} holds {reviews} of cases that are not in the selection, such as {strays[0]}. {remedy}")


def _run_trials(
    work: Mapping[Trial, set[TrialStep]],
    plan: RunPlan,
    folder: RunFolder,
    repositories: Mapping[str, Git],
    options: RunOptions,
) -> str | None:
    """Estimates the outstanding trials and runs them. Returns why it stopped early, if it did."""
    tell(f"Reading {count(len({trial.case.id for trial in work}), 'change')}…")
    ledger, cost = folder.ledger(plan.ceiling), estimate(work, repositories, plan.settings)
    reviews, judgements = (sum(step in steps for steps in work.values()) for step in TrialStep)
    typer.echo(
        f"{count(reviews, 'review')} to make and up to {judgements} to judge: about ${cost:.2f}. "
        f"${ledger.spent:.2f} of the ceiling of ${plan.ceiling:.2f} is spent.",
        err=not options.estimate,
    )
    if ledger.spent + cost > plan.ceiling:
        remedy = "" if options.registered else " Choose fewer cases, or raise --ceiling."
        return f"This run would cross the ceiling of ${plan.ceiling:.2f}.{remedy}"
    if options.estimate:
        return None
    done = counter(1)

    def progress(trial: Trial, outcome: str) -> None:
        tell(f"[{next(done)}/{len(work)}] {trial.name}: {outcome} (${ledger.spent:.2f} spent or reserved)")

    run = EvalRun(plan, folder, ledger, repositories, progress)
    asyncio.run(run.work_through(list(work), options.jobs))
    return run.stopped_by


def _conclude(plan: RunPlan, folder: RunFolder) -> int:
    results = [result for trial in plan.trials if (result := folder.result(trial))]
    failed = sum(result.failure is not None for result in results) if TrialStep.REVIEW in plan.allowed else 0
    unjudged = sum(result.needs_judge for result in results)
    tell(f"{len(results)} of {count(len(plan.trials), 'review')} made. Next: keeneye eval report {folder.path}")
    if failed:
        tell(f"{count(failed, 'review')} failed. --retry-failed makes them again.")
    if unjudged:
        tell(f"{count(unjudged, 'review')} still to judge. --judge-only does that.")
    outstanding = len(results) < len(plan.trials) or (unjudged and TrialStep.JUDGE in plan.allowed)
    return _EXIT_UNFINISHED if failed or outstanding else 0


def _report_files(run: str, results: Sequence[TrialResult], followed: Registration | None) -> dict[str, str]:
    if results[0].arm is Arm.PULL_REQUEST:
        scores = score(run, results)
        return {"report.md": scores_to_markdown(scores), "report.json": scores.model_dump_json(indent=1) + "\n"}
    summary = summarise(run, results, followed or read_registration(None), followed is not None)
    return {"report.md": to_markdown(summary), "report.json": summary.model_dump_json(indent=1) + "\n"} | plots(summary)
