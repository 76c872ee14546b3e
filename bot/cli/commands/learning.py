"""The commands for a team's votes and what they taught: `feedback`, `stats`, `lessons` and `calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands.options import OutputFormat, ServerUrl, Team, TextOrJson


class FeedbackVerdict(StrEnum):
    USEFUL = "useful"
    NOISE = "noise"
    WRONG = "wrong"
    WITHDRAWN = "withdrawn"


LessonId = Annotated[str, typer.Argument(metavar="LESSON-ID", help="As `keeneye stats` prints it.")]
lessons_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Switch a lesson off or on. `keeneye stats` shows the lessons."
)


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
    from bot.cli.feedback import rate_finding

    raise typer.Exit(rate_finding(finding_id, verdict, reason))


def stats(team: Team = None, server: ServerUrl = None, output_format: OutputFormat = TextOrJson.TEXT) -> None:
    """Show a team's precision and cost, its lessons and rule profiles, and whether a gate is justified."""
    from bot.cli.stats import run_stats

    run_stats(team, server, as_json=output_format is TextOrJson.JSON)


@lessons_app.command()
def off(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Stop a lesson from silencing anything. No vote brings it back."""
    from bot.cli.feedback import switch_lesson

    switch_lesson(lesson_id, team, server, off=True)


@lessons_app.command()
def on(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Let a lesson apply again, as long as the votes bear it out."""
    from bot.cli.feedback import switch_lesson

    switch_lesson(lesson_id, team, server, off=False)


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
