"""`keeneye calibrate`: take out of a SARIF file what the team has shown to be noise."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ServerUrl, Team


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
    from bot.cli.calibrate.filtering import run

    run(file, output, suppressed, team, server)
