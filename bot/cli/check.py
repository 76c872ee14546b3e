"""Carries out `keeneye check`: says what is wrong in the policy files, and what in them has no effect."""

from pathlib import Path

import typer

from bot.changes.git import GitError
from bot.cli.console import say, warn
from bot.cli.teams import is_organisation_checkout
from bot.domain.errors import BAD_INPUT, InputError
from bot.policy.files import warnings_in
from bot.policy.instructions import unused_guidance
from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH
from bot.policy.on_disk import check_checkout, check_paths


def run_check(paths: list[Path], backtest: bool, org: bool, team: str | None, server: str | None) -> int:
    if backtest and paths:
        raise InputError("--backtest compares this working tree with the default branch. Leave out the paths.")
    if not backtest and (team, server) != (None, None):
        raise InputError("--team and --server say whose findings to replay. Add --backtest, or leave them out.")
    files = check_paths(paths, org or is_organisation_checkout((paths or [Path()])[0]))
    problems = [problem for file in files for problem in file.problems]
    for problem in problems:
        typer.echo(str(problem))
    if not files:
        typer.echo(f"Found no {CONFIG_PATH} or {EXEMPLARS_PATH}, so the defaults apply.")
    elif not problems:
        typer.echo(f"No problems in {', '.join(file.path for file in files)}.")
    _list_unused(paths)
    if problems:
        return BAD_INPUT
    if backtest:
        from bot.cli.backtest import run_backtest  # the model's client is slow to import

        return run_backtest(team, server)
    return 0


def _list_unused(paths: list[Path]) -> None:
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
