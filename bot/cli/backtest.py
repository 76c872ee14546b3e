"""Carries out `keeneye check --backtest`: compares the working tree's exemplars with the default branch's."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from bot.changes.git import GitError
from bot.changes.history import Branch
from bot.changes.local import open_default_branch, worktree_snapshot
from bot.changes.snapshot import GitSnapshot
from bot.cli.backends import location_of, open_backend
from bot.cli.console import Printer, say, tell, warn
from bot.cli.teams import team_of
from bot.domain.errors import InputError
from bot.domain.report import Backtest, RuleReplay
from bot.learning.learned import Example
from bot.llm.budget import Meter
from bot.llm.claude import Claude
from bot.llm.providers import why_no_model
from bot.policy.load import Policy, load_policy
from bot.review.backtest import CAP_DOLLARS, backtest, new_rules
from bot.settings import Settings


def run_backtest(team: str | None, server: str | None) -> int:
    settings = Settings.from_environment()
    backend, team = open_backend(settings, server), team_of(Path(), team)
    with _policies() as (branch, old, new):
        if set(old.exemplars) == set(new.exemplars):
            say("The exemplars are the same as on the default branch, so there is nothing to back-test.")
            return 0
        rated = [example for example in backend.learned(team).rated if example.message]
        if not rated and not new_rules(old.exemplars, new.exemplars):
            say(f"{team} has no rated finding with its text {location_of(backend)}, so there is nothing to replay.")
            return 0
        if reason := why_no_model(settings):
            warn(f"The back-test did not run. {reason}")
            return 3
        tell(f"Replaying the past of {team}…")
        result = asyncio.run(_replay(old, new, rated, branch, settings))
    _print(result, Printer(Console()))
    return 0 if result.finished else 3


@contextmanager
def _policies() -> Iterator[tuple[Branch, Policy, Policy]]:
    """Opens the default branch, and reads its policy and the working tree's."""
    try:
        with open_default_branch(Path()) as branch, worktree_snapshot(Path()) as worktree:
            yield branch, load_policy(GitSnapshot(branch.git, branch.tip), ()), load_policy(worktree, ())
    except GitError as error:
        raise InputError(str(error)) from error


async def _replay(old: Policy, new: Policy, rated: Sequence[Example], branch: Branch, settings: Settings) -> Backtest:
    async with Claude(settings) as model:
        meter = Meter(model, min(CAP_DOLLARS, settings.max_dollars_per_review), settings.model_prices)
        return await backtest(old.exemplars, new, rated, branch, meter)


def _print(result: Backtest, out: Printer) -> None:
    out.heading("Back-test")
    for sentence in (*result.left_out, result.headline):
        out.line("  ", sentence)
    if result.problem:
        out.prose(result.problem, style="yellow")
    for title, findings, welcome in (("Silenced", result.silenced, False), ("Brought back", result.restored, True)):
        if findings:
            out.heading(title)
        for finding in findings:
            vote = "voted up  " if finding.useful else "voted down"
            label = vote, "green" if finding.useful is welcome else "bold red"
            out.prose(" ".join(finding.title.split()), label=label)
            if finding.url:
                out.line(" " * (len(vote) + 4), (finding.url, "cyan"))
    if result.rules:
        _print_rules(result.rules, out)
    if result.dollars:
        out.gap()
        out.line((f"It cost {'under $0.01' if result.dollars < 0.01 else f'${result.dollars:.2f}'}.", "dim"))


def _print_rules(replay: RuleReplay, out: Printer) -> None:
    out.heading("New house rules")
    out.prose(replay.headline)
    if replay.problem:
        out.prose(replay.problem, style="yellow")
    for pull in replay.pulls:
        out.prose(pull.title, label=(pull.commit[:7], "cyan"))
        if not pull.raised:
            out.prose(f"Not replayed. {pull.problem}" if pull.problem else "Nothing.", indent=11, style="dim")
        for each in pull.raised:
            out.prose(f"{each.file}:{each.line}  {each.title}", indent=11, label=(each.severity, "bold"))
