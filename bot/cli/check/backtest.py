"""`keeneye check --backtest`: the working tree's exemplars against the default branch's."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from bot.changes.local import default_branch_snapshot, worktree_snapshot
from bot.changes.process import GitError
from bot.cli.formats.page import Page
from bot.cli.ledger import open_ledger, place_of
from bot.cli.notices import say, tell, warn
from bot.cli.teams import team_of
from bot.domain.backtest import Backtest
from bot.domain.errors import InputError
from bot.learning.examples import Example
from bot.llm.claude import Claude
from bot.llm.meter import Meter
from bot.llm.providers import why_no_model
from bot.policy.exemplars import Exemplar
from bot.policy.load import load_policy
from bot.review.backtest import CAP_DOLLARS, backtest
from bot.settings import Settings

_Bank = Sequence[Exemplar]


def run(team: str | None, server: str | None) -> int:
    settings = Settings.from_environment()
    ledger, team = open_ledger(settings, server), team_of(Path(), team)
    old, new = _banks()
    if set(old) == set(new):
        say("The exemplars are the same as on the default branch, so there is nothing to back-test.")
        return 0
    rated = [example for example in ledger.learned(team).rated if example.message]
    if not rated:
        say(f"{team} has no rated finding with its text {place_of(ledger)}, so there is nothing to replay.")
        return 0
    if reason := why_no_model(settings):
        warn(f"The back-test did not run. {reason}")
        return 3
    tell(f"Replaying past findings of {team}…")
    result = asyncio.run(_replay(old, new, rated, settings))
    _print(result, Page(Console()))
    return 3 if result.problem else 0


def _banks() -> tuple[_Bank, _Bank]:
    try:
        with default_branch_snapshot(Path()) as old, worktree_snapshot(Path()) as new:
            return load_policy(old, ()).exemplars, load_policy(new, ()).exemplars
    except GitError as error:
        raise InputError(str(error)) from error


async def _replay(old: _Bank, new: _Bank, rated: Sequence[Example], settings: Settings) -> Backtest:
    async with Claude(settings) as model:
        cap = min(CAP_DOLLARS, settings.max_dollars_per_review)
        return await backtest(old, new, rated, Meter(model, cap, settings.model_prices))


def _print(result: Backtest, page: Page) -> None:
    page.heading("Back-test")
    page.line("  ", result.headline)
    if result.problem:
        page.prose(result.problem, style="yellow")
    for title, findings, welcome in (("Silenced", result.silenced, False), ("Brought back", result.restored, True)):
        if findings:
            page.heading(title)
        for finding in findings:
            vote = "voted up  " if finding.useful else "voted down"
            label = vote, "green" if finding.useful is welcome else "bold red"
            page.prose(" ".join(finding.title.split()), label=label)
            if finding.url:
                page.line(" " * (len(vote) + 4), (finding.url, "cyan"))
    if result.dollars:
        page.gap()
        page.line((f"It cost {'under $0.01' if result.dollars < 0.01 else f'${result.dollars:.2f}'}.", "dim"))
