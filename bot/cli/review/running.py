"""Running a review in a terminal."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bot.changes.process import GitError
from bot.cli.formats.sarif import to_sarif
from bot.cli.formats.text import print_report
from bot.cli.ledger import Ledger, learned_by, open_ledger
from bot.cli.ledger.dismissals import Dismissals
from bot.cli.notices import warn
from bot.cli.review import Format, Options
from bot.cli.review.cache import CachedModel
from bot.cli.review.recording import Source, record_review
from bot.cli.review.subjects import Opened, open_subject
from bot.cli.teams import team_of
from bot.domain.errors import InputError, first_of
from bot.domain.finding import Severity
from bot.domain.redaction import redact
from bot.domain.report import Report, SettingSource, Verdict
from bot.llm.claude import Claude
from bot.llm.meter import Meter
from bot.llm.prices import dollars
from bot.llm.prompts import render
from bot.llm.providers import why_no_model
from bot.policy.config import GATE_LEVELS
from bot.review.pipeline import review
from bot.review.subject import RatedDown, Subject
from bot.review.verdict import judged
from bot.settings import Settings

EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCOMPLETE: 3}
_Teach = Callable[[Subject, Meter], Awaitable[Subject]]


def run(options: Options) -> int:
    settings = Settings.from_environment()
    messages = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    if options.dry_run and (options.no_model or options.format is Format.SARIF):
        raise InputError(
            "--dry-run shows what the model would be sent. It takes neither --no-model nor --format sarif."
        )
    asks_model = not (options.no_model or options.dry_run or why_no_model(settings))
    ledger = open_ledger(settings, options.server, options.share_code) if asks_model else None
    try:
        with open_subject(options, settings, messages.print) as opened:
            subject = _with_flags(opened.subject, options)
            if options.dry_run:
                _dry_run(subject, settings, options.format)
                return 0
            subject, teach = replace(subject, rated_down=_rated_down(opened, options, settings)), None
            if ledger:
                source = _source(opened, options)
                teach = partial(_with_lessons, ledger, source.team) if subject.policy.config.learning else None
            with _progress(messages) as progress:
                report = asyncio.run(_review(opened._replace(subject=subject), settings, options, teach, progress))
    except (GitError, ExceptionGroup) as error:
        if isinstance(cause := first_of(error), GitError):
            raise InputError(str(cause)) from error
        raise
    ratable = record_review(ledger, source, report, settings) if ledger else frozenset()
    if options.format is Format.TEXT:
        print_report(report, Console(), ratable)
    elif options.format is Format.JSON:
        _print_json(_to_json(report))
    else:
        _print_json(to_sarif(report, subject.change, version("keeneye")))
    if options.summary:
        _add_summary(options.summary, report, settings)
    return 0 if options.no_model and report.verdict is not Verdict.FAIL else EXIT_CODES[report.verdict]


def _source(opened: Opened, options: Options) -> Source:
    team = opened.repository if opened.repository and options.team is None else team_of(options.repo, options.team)
    return Source(team, opened.branch)


def _rated_down(opened: Opened, options: Options, settings: Settings) -> list[RatedDown]:
    if not opened.branch:
        return []
    dismissals = Dismissals(settings.data_dir, _source(opened, options).team).on(opened.branch)
    return [RatedDown(each.finding, each.explanation) for each in dismissals]


def _dry_run(subject: Subject, settings: Settings, output_format: Format) -> None:
    from bot.cli.formats.preview import print_preview
    from bot.review.preview import preview

    planned = preview(subject, lambda tokens: dollars(settings.review_model, tokens, settings.model_prices))
    if output_format is Format.TEXT:
        print_preview(planned, settings.review_model, settings.max_dollars_per_review, Console())
    else:
        _print_json(planned.model_dump(mode="json"))


async def _review(
    opened: Opened, settings: Settings, options: Options, teach: _Teach | None, progress: Callable[[str], None]
) -> Report:
    subject = opened.subject
    if options.no_model:
        return await review(subject, None, progress)
    if reason := why_no_model(settings):
        report = await review(subject, None, progress)
        return judged(report.but(failures=(*report.failures, reason)))
    async with Claude(settings) as claude:
        model = CachedModel(claude, settings, opened, options.fresh)
        meter = Meter(model, settings.max_dollars_per_review, settings.model_prices)
        return await model.review(await teach(subject, meter) if teach else subject, meter, progress)


async def _with_lessons(ledger: Ledger, team: str, subject: Subject, meter: Meter) -> Subject:
    """Has new votes written into lessons first. That shares the review's meter, so its cap and cost cover both."""
    try:
        await ledger.write_lessons(team, meter)
    except InputError as error:
        warn(f"This team's lessons were not brought up to date. {error}")
    return replace(subject, learned=await asyncio.to_thread(learned_by, ledger, team))


def _with_flags(subject: Subject, options: Options) -> Subject:
    """A flag holds for every file, whatever any policy says."""
    flags: dict[str, object] = {"strict": True} if options.strict else {}
    if options.fail_on:
        flags["fail_on"] = GATE_LEVELS[options.fail_on]
    if options.comment_on:
        flags["comment_on"] = Severity(options.comment_on)
    policy = subject.policy
    sources = {**policy.sources, **dict.fromkeys(flags, SettingSource.FLAG)}
    return replace(subject, policy=replace(policy, config=policy.config.everywhere(**flags), sources=sources))


@contextmanager
def _progress(console: Console) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and otherwise a line for each step."""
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


def _to_json(report: Report) -> dict[str, object]:
    """With a coding agent's prompt for each finding, and without the paths of a policy that has to stay private."""
    if report.policy.organisation and report.policy.organisation.withheld:
        report = report.but(folders=report.folders.but(overrides=()))
    findings = [
        finding.model_dump(mode="json") | {"agentPrompt": render("coding-agent", finding=finding)}
        for finding in report.findings
    ]
    return report.model_dump(mode="json") | {"findings": findings}


def _add_summary(path: Path, report: Report, settings: Settings) -> None:
    """A failure is only a warning, since the result has been printed and the exit code has to be its verdict."""
    from bot.cli.formats.job_summary import to_job_summary

    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{redact(to_job_summary(report), settings.secrets)}")
    except OSError as error:
        warn(f"The summary could not be written to {path}: {error.strerror}. Give --summary a file that you can write.")


def _print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
