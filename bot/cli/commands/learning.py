"""The commands for a team's votes and what they taught: `feedback`, `stats`, `lessons` and `calibrate`."""

import getpass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.commands.options import OutputFormat, ServerUrl, Team, TextOrJson

if TYPE_CHECKING:
    from bot.cli.data_folder import FindingReceipt


class FeedbackVerdict(StrEnum):
    USEFUL = "useful"
    NOISE = "noise"
    WRONG = "wrong"
    WITHDRAWN = "withdrawn"


def feedback(
    finding_id: Annotated[str, typer.Argument(metavar="FINDING-ID", help="The finding's id, or the start of it.")],
    verdict: Annotated[
        FeedbackVerdict,
        typer.Argument(metavar="useful|noise|wrong|withdrawn", case_sensitive=False, help="It replaces your last one."),
    ],
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. Later reviews are shown it with the finding.")
    ] = None,
) -> None:
    """Rate a finding of a local review or of an imported SARIF file. The vote goes where the finding went.

    A finding that is rated noise or wrong no longer gates on its branch.
    """
    from bot.cli.backends import location_of, open_backend
    from bot.cli.console import say
    from bot.cli.data_folder import Receipts
    from bot.domain.events import Event, EventType
    from bot.domain.redaction import redact_known
    from bot.settings import Settings
    from bot.structure.secrets import mask

    settings = Settings.from_environment()
    receipt = Receipts(settings.data_dir).find(finding_id)
    name, created = receipt.finding_id, receipt.created
    reason = mask(redact_known(reason, settings.secrets)) if reason else None
    about = {field: created.payload[field] for field in ("result_id", "finding_index", "rule_id")}
    said = {"verdict": verdict.value, "actor": _user(), "reason": reason}
    vote = Event(type=EventType.FEEDBACK_RECEIVED, team_id=created.team_id, payload=about | said)
    ledger = open_backend(settings, receipt.server)
    if effect := _update_gate(settings.data_dir, receipt, verdict, reason):
        say(effect)
    # The finding goes along, in case it was suppressed or never arrived. It counts once.
    recorded = ledger.record([created, vote])
    if recorded.refused:
        raise typer.Exit(3)
    where = "on disk, for now" if recorded.waiting else location_of(ledger)
    say(f"Recorded {name} ({about['rule_id']}) as {verdict} for {created.team_id} {where}.")


def _update_gate(
    data_dir: "Path", receipt: "FindingReceipt", verdict: FeedbackVerdict, reason: str | None
) -> str | None:
    """Dismisses the finding or takes that back, and says what later reviews will do."""
    from bot.cli.data_folder import Dismissals, StoredDismissal

    name, reviewed = receipt.finding_id, receipt.reviewed
    dismissals = Dismissals(data_dir, receipt.created.team_id)
    if verdict in (FeedbackVerdict.USEFUL, FeedbackVerdict.WITHDRAWN):
        return f"{name} is no longer dismissed." if dismissals.take_back(name) else None
    if reviewed is None:
        return None
    if not reviewed.branch:
        return f"{name} still gates, since it was not found on a branch. To dismiss it, review a branch and rate it."
    dismissals.add(
        StoredDismissal(branch=reviewed.branch, finding=reviewed.findings[name], verdict=verdict, reason=reason)
    )
    return f"{name} is dismissed on {reviewed.branch}. Rating it useful takes that back."


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def stats(team: Team = None, server: ServerUrl = None, output_format: OutputFormat = TextOrJson.TEXT) -> None:
    """Show a team's precision and cost, its lessons and rule profiles, and whether a gate is justified."""
    from rich.console import Console

    from bot.cli.backends import open_backend
    from bot.cli.stats import gather_stats, print_stats
    from bot.settings import Settings

    ledger = open_backend(Settings.from_environment(), server)
    found = gather_stats(ledger, team)
    if output_format is TextOrJson.JSON:
        typer.echo(found.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_stats(found, ledger, Console())


lessons_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Switch a lesson off or on. `keeneye stats` shows the lessons."
)

LessonId = Annotated[str, typer.Argument(metavar="LESSON-ID", help="As `keeneye stats` prints it.")]


@lessons_app.command()
def off(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Stop a lesson from silencing anything. No vote brings it back."""
    _switch_lesson(lesson_id, team, server, off=True)


@lessons_app.command()
def on(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Let a lesson apply again, as long as the votes bear it out."""
    _switch_lesson(lesson_id, team, server, off=False)


def _switch_lesson(lesson_id: str, team: str | None, server: str | None, off: bool) -> None:
    from bot.cli.backends import location_of, open_backend, resolve_team
    from bot.cli.console import say
    from bot.domain.errors import InputError
    from bot.settings import Settings

    ledger = open_backend(Settings.from_environment(), server)
    team = resolve_team(ledger, team)
    lesson = ledger.switch_lesson(team, lesson_id.strip().lower(), off)
    if lesson is None:
        raise InputError(
            f"{team} has no lesson {lesson_id!r} {location_of(ledger)}. "
            "`keeneye stats`, with the same --team and --server, shows each lesson's id."
        )
    state = "off" if off else "on" if lesson.in_force else "on, but applies only once the votes bear it out"
    say(f"Lesson {lesson.id} of {team} is {state}: {lesson.sentence}")


def calibrate(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Any tool's SARIF; - is standard input.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what is kept here, and not to standard output.")
    ] = None,
    suppressed: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what is taken out here, as SARIF with reasons.")
    ] = None,
    team: Team = None,
    server: ServerUrl = None,
) -> None:
    """Filter a SARIF file by the team's thresholds.

    A result's confidence is its properties.confidence, or else its rank over 100, or else 1. Critical and security
    results are always kept, and so is everything when the thresholds cannot be read.
    """
    from bot.cli.calibrate import run_calibrate

    run_calibrate(file, output, suppressed, team, server)
