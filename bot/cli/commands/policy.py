"""The commands for policy files: `check` and `schema`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands.options import ServerUrl, Team
from bot.domain.errors import InputError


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
    from bot.cli.teams import is_organisation_checkout
    from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH
    from bot.policy.on_disk import check_paths

    if backtest and paths:
        raise InputError("--backtest compares this working tree with the default branch. Leave out the paths.")
    if not backtest and (team, server) != (None, None):
        raise InputError("--team and --server say whose findings to replay. Add --backtest, or leave them out.")
    files = check_paths(paths or [], org or is_organisation_checkout((paths or [Path()])[0]))
    problems = [problem for file in files for problem in file.problems]
    for problem in problems:
        typer.echo(str(problem))
    if not files:
        typer.echo(f"Found no {CONFIG_PATH} or {EXEMPLARS_PATH}, so the defaults apply.")
    elif not problems:
        typer.echo(f"No problems in {', '.join(file.path for file in files)}.")
    _list_unused(paths or [])
    if problems:
        raise typer.Exit(2)
    if backtest:
        from bot.cli.backtest import run_backtest

        raise typer.Exit(run_backtest(team, server))


def _list_unused(paths: list[Path]) -> None:
    from bot.changes.git import GitError
    from bot.cli.console import say, warn
    from bot.policy.files import warnings_in
    from bot.policy.instructions import unused_guidance
    from bot.policy.on_disk import check_checkout

    try:
        sections = {
            "Policy that has no effect": check_checkout(paths, warnings_in),
            "Guidance that reviews leave out": check_checkout(paths, unused_guidance),
        }
    except (InputError, GitError) as error:
        warn(f"The guidance was not checked. {error}")
        return
    for title, notes in sections.items():
        if notes:
            typer.echo(f"\n{title}:")
        for note in notes:
            say(f"  {note}")


class SchemaName(StrEnum):
    CONFIG = "keeneye"
    ORGANISATION = "keeneye-organisation"
    EXEMPLARS = "review-exemplars"
    KNOWLEDGE = "review-knowledge"


def schema(file: Annotated[SchemaName, typer.Argument(help="The policy file's name, without .yaml.")]) -> None:
    """Print a policy file's JSON Schema, for editors."""
    from bot.policy.schemas import schema_of

    typer.echo(schema_of(file), nl=False)
