"""The commands for policy files: `check` and `schema`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands.options import ServerUrl, Team


class SchemaName(StrEnum):
    CONFIG = "keeneye"
    ORGANISATION = "keeneye-organisation"
    EXEMPLARS = "review-exemplars"
    KNOWLEDGE = "review-knowledge"


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Files or folders. By default, this working tree's policy files."),
    ] = None,
    backtest: Annotated[
        bool,
        typer.Option("--backtest", help="Also show what the changed exemplars would have done in the past."),
    ] = False,
    org: Annotated[
        bool, typer.Option("--org", help="Check them as an organisation's policy, as in a checkout of .keeneye.")
    ] = False,
    team: Team = None,
    server: ServerUrl = None,
) -> None:
    """Check keeneye.yaml, review-exemplars.yaml and review-knowledge.yaml, and say where and how to fix them.

    Also lists the files and the guidance that reviews would leave out, which does not change the exit code.
    """
    from bot.cli.check import run_check

    raise typer.Exit(run_check(paths or [], backtest, org, team, server))


def schema(file: Annotated[SchemaName, typer.Argument(help="The policy file's name, without .yaml.")]) -> None:
    """Print a policy file's JSON Schema, for editors."""
    from bot.policy.schemas import schema_of

    typer.echo(schema_of(file), nl=False)
