"""Gathering what `keeneye stats` shows."""

from pathlib import Path

from bot.changes.local import worktree_snapshot
from bot.changes.process import GitError
from bot.cli.ledger import Ledger, team_in
from bot.cli.teams import checkout_at
from bot.domain.errors import InputError
from bot.learning.stats import Stats
from bot.policy.load import load_policy


def gather(ledger: Ledger, team: str | None) -> Stats:
    stats = ledger.stats(team_in(ledger, team))
    return stats.without_committed(_own_exemplars()) if stats.suggested_exemplars or stats.proposed_rules else stats


def _own_exemplars() -> list[str]:
    checkout = checkout_at(Path())
    if checkout is None or checkout.root is None:
        return []
    try:
        with worktree_snapshot(checkout.folder) as files:
            return [exemplar.id for exemplar in load_policy(files, ()).exemplars if not exemplar.builtin]
    except GitError as error:
        raise InputError(str(error)) from error
