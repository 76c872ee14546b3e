"""Runs a review in a terminal, prints it, and records it for later ones to learn from.

A failure to record never fails the review.
"""

import asyncio
import hashlib
import json
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bot.changes.git import GitError
from bot.cli.backends import Backend, learned_by, open_backend
from bot.cli.commands.review import ReviewFormat, ReviewOptions
from bot.cli.console import warn
from bot.cli.data_folder import Dismissals, Receipts, ReviewedFindings
from bot.cli.formats.sarif import to_sarif
from bot.cli.formats.text import print_preview, print_report
from bot.cli.review.cache import CachedModel
from bot.cli.review.inputs import OpenedInput, open_input
from bot.cli.teams import team_of
from bot.domain.errors import InputError, unwrap_group
from bot.domain.events import LOCAL_RESULT, Event, analysis_event, finding_events
from bot.domain.finding import DISMISSED, LEARNED, Evidence, Finding, Severity
from bot.domain.redaction import redact, redact_known
from bot.domain.report import Report, SettingSource, Verdict
from bot.llm.budget import Meter, cost_in_dollars
from bot.llm.claude import Claude
from bot.llm.prompts import render
from bot.llm.providers import why_no_model
from bot.policy.config import GATE_LEVELS
from bot.review.inputs import LocalDismissal, ReviewInput
from bot.review.pipeline import review
from bot.review.preview import preview
from bot.review.stages.learning import decisions_in
from bot.review.stages.verdict import with_verdict
from bot.settings import Settings

EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCOMPLETE: 3}
_AddLessons = Callable[[ReviewInput, Meter], Awaitable[ReviewInput]]


@dataclass(frozen=True)
class _ReviewOrigin:
    team: str
    branch: str
    """Or a pull request. Its reviews together count each finding once."""


def run_review(options: ReviewOptions) -> int:
    """Reviews the change that the options name, prints the result, and returns the exit code."""
    settings = Settings.from_environment()
    messages = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    if options.dry_run and (options.no_model or options.format is ReviewFormat.SARIF):
        raise InputError(
            "--dry-run shows what the model would be sent. It takes neither --no-model nor --format sarif."
        )
    asks_model = not (options.no_model or options.dry_run or why_no_model(settings))
    backend = open_backend(settings, options.server, options.share_code) if asks_model else None
    try:
        with open_input(options, settings, messages.print) as opened:
            review_input = _with_flags(opened.input, options)
            if options.dry_run:
                _dry_run(review_input, settings, options.format)
                return 0
            review_input = replace(review_input, local_dismissals=_dismissed(opened, options, settings))
            opened, add_lessons = opened._replace(input=review_input), None
            if backend:
                origin = _origin(opened, options)
                if review_input.policy.config.learning:
                    add_lessons = partial(_with_lessons, backend, origin.team)
            with _progress(messages) as progress:
                report = asyncio.run(_review(opened, settings, options, add_lessons, progress))
    except (GitError, ExceptionGroup) as error:
        if isinstance(cause := unwrap_group(error), GitError):
            raise InputError(str(cause)) from error
        raise
    ratable = _record_review(backend, origin, report, settings) if backend else frozenset()
    if options.format is ReviewFormat.TEXT:
        print_report(report, Console(), ratable)
    elif options.format is ReviewFormat.JSON:
        _print_json(_to_json(report))
    else:
        _print_json(to_sarif(report, review_input.change, version("keeneye")))
    if options.summary:
        _add_summary(options.summary, report, settings)
    return 0 if options.no_model and report.verdict is not Verdict.FAIL else EXIT_CODES[report.verdict]


def _with_flags(review_input: ReviewInput, options: ReviewOptions) -> ReviewInput:
    """Applies the command's flags, which hold for every file whatever any policy says."""
    flags: dict[str, object] = {"strict": True} if options.strict else {}
    if options.fail_on:
        flags["fail_on"] = GATE_LEVELS[options.fail_on]
    if options.comment_on:
        flags["comment_on"] = Severity(options.comment_on)
    policy = review_input.policy
    sources = {**policy.sources, **dict.fromkeys(flags, SettingSource.FLAG)}
    return replace(review_input, policy=replace(policy, config=policy.config.everywhere(**flags), sources=sources))


def _dry_run(review_input: ReviewInput, settings: Settings, output_format: ReviewFormat) -> None:
    planned = preview(
        review_input, lambda tokens: cost_in_dollars(settings.review_model, tokens, settings.model_prices)
    )
    if output_format is ReviewFormat.TEXT:
        print_preview(planned, settings.review_model, settings.max_dollars_per_review, Console())
    else:
        _print_json(planned.model_dump(mode="json"))


def _origin(opened: OpenedInput, options: ReviewOptions) -> _ReviewOrigin:
    team = opened.repository if opened.repository and options.team is None else team_of(options.repo, options.team)
    return _ReviewOrigin(team, opened.branch)


def _dismissed(opened: OpenedInput, options: ReviewOptions, settings: Settings) -> list[LocalDismissal]:
    if not opened.branch:
        return []
    dismissals = Dismissals(settings.data_dir, _origin(opened, options).team).on(opened.branch)
    return [LocalDismissal(each.finding, each.explanation) for each in dismissals]


@contextmanager
def _progress(console: Console) -> Iterator[Callable[[str], None]]:
    """Shows progress as a spinner on a terminal, and otherwise as a line for each step."""
    if console.is_terminal:
        with console.status("") as status:
            yield lambda step: status.update(Text(f"{step}…"))
        return
    said: list[str] = []

    def tell(step: str) -> None:
        if step not in said:
            said.append(step)
            console.print(f"{step}…")

    yield tell


async def _review(
    opened: OpenedInput,
    settings: Settings,
    options: ReviewOptions,
    add_lessons: _AddLessons | None,
    progress: Callable[[str], None],
) -> Report:
    review_input = opened.input
    if options.no_model:
        return await review(review_input, None, progress)
    if reason := why_no_model(settings):
        report = await review(review_input, None, progress)
        return with_verdict(report.but(failures=(*report.failures, reason)))
    async with Claude(settings) as claude:
        model = CachedModel(claude, settings, opened, options.fresh)
        meter = Meter(model, settings.max_dollars_per_review, settings.model_prices)
        return await model.review(
            await add_lessons(review_input, meter) if add_lessons else review_input, meter, progress
        )


async def _with_lessons(backend: Backend, team: str, review_input: ReviewInput, meter: Meter) -> ReviewInput:
    """Has new votes written into lessons first. That shares the review's meter, so its cap and cost cover both."""
    try:
        await backend.write_lessons(team, meter)
    except InputError as error:
        warn(f"This team's lessons were not brought up to date. {error}")
    return replace(review_input, learned=await asyncio.to_thread(learned_by, backend, team))


def _record_review(backend: Backend, origin: _ReviewOrigin, report: Report, settings: Settings) -> frozenset[str]:
    """Records a review, and returns the ids that can now be rated.

    A finding that learning suppressed is recorded only once it is rated.
    """
    result_id = f"{LOCAL_RESULT}{_digest(origin.branch)}"
    ratable = [*report.findings, *(finding for finding in report.suppressed if {LEARNED, DISMISSED} & {*finding.tags})]
    events = finding_events(origin.team, result_id, ratable)
    created = {
        finding.id: backend.shareable(_with_stable_index(event, finding, settings))
        for finding, event in zip(ratable, events, strict=True)
    }
    reviewed = ReviewedFindings(
        branch=origin.branch, findings={each.id: _for_matching(each, settings) for each in ratable}
    )
    analysis = [backend.shareable(_analysis(origin.team, result_id, report, settings))] if report.usage.calls else []
    try:
        Receipts(settings.data_dir).save(backend.server, created, reviewed)
        backend.record([*analysis, *(created[finding.id] for finding in report.findings)])
        if report.usage.dollars:
            backend.add_cost(origin.team, report.usage.dollars)
        if not report.usage.reused and (decisions := decisions_in([*report.findings, *report.suppressed])):
            backend.add_decisions(origin.team, decisions)
    except InputError as error:
        warn(f"This review was not recorded. {error}")
        return frozenset()
    return frozenset(created)


def _analysis(team: str, result_id: str, report: Report, settings: Settings) -> Event:
    """Returns the review's event. Reviews of one branch that found and silenced the same have the same id."""
    suppressed = tuple(it.but(title=redact_known(it.title, settings.secrets)) for it in report.suppressed)
    report = report.but(suppressed=suppressed)
    event = analysis_event(team, result_id, report, report.findings, settings.review_model, settings.provider)
    ids = [finding.id for finding in report.findings] + [f"{it['lesson']} {it['finding_id']}" for it in event.silenced]
    return event.model_copy(update={"event_id": f"{result_id}-{_digest(*sorted(ids))}"})


def _with_stable_index(event: Event, finding: Finding, settings: Settings) -> Event:
    """Returns the event with an index made from the finding's id, so that a repeat is the same event anywhere."""
    index = int(_digest(finding.id), 16) % 2**31
    texts = "message", "explanation", "code_snippet"
    words = {name: redact_known(event.payload[name], settings.secrets) for name in texts}
    payload = event.payload | words | {"finding_index": index}
    return Event(event_id=f"{payload['result_id']}:{index}", type=event.type, team_id=event.team_id, payload=payload)


def _for_matching(finding: Finding, settings: Settings) -> Finding:
    """Returns the finding, redacted, with only the text that tells it from another."""
    words = {name: redact_known(getattr(finding, name), settings.secrets) for name in ("title", "message", "quote")}
    evidence = Evidence(failure_scenario=redact_known(finding.evidence.failure_scenario, settings.secrets))
    return finding.but(**words, evidence=evidence, suggestion=None, history=(), proof=None, reason=None, precedents=())


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def _to_json(report: Report) -> dict[str, object]:
    """Returns the report as JSON, with a coding agent's prompt for each finding, and no paths of a private policy."""
    if report.policy.organisation and report.policy.organisation.withheld:
        report = report.but(folders=report.folders.but(overrides=()))
    findings = [
        finding.model_dump(mode="json") | {"agentPrompt": render("coding-agent", finding=finding)}
        for finding in report.findings
    ]
    return report.model_dump(mode="json") | {"findings": findings}


def _print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")


def _add_summary(path: Path, report: Report, settings: Settings) -> None:
    """Appends the job summary to a file. A failure is only a warning, since the exit code has to be the verdict."""
    from bot.cli.formats.job_summary import to_job_summary

    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{redact(to_job_summary(report), settings.secrets)}")
    except OSError as error:
        warn(f"The summary could not be written to {path}: {error.strerror}. Give --summary a file that you can write.")
