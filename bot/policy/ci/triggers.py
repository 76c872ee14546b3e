"""Whether a workflow runs for this pull request."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from bot.policy.ci.data import mapping, strings
from bot.policy.ci.patterns import globbed
from bot.policy.ci.repository import Repository

OTHER_EVENTS = ("push", "workflow_dispatch", "merge_group")
"""These may also run on a pull request's head. `pull_request_target` is not one: it checks out the base."""


class Runs(IntEnum):
    NEVER = 0
    MAYBE = 1  # only a result can show that it did
    SURELY = 2


def triggered(workflow: dict[str, Any], repo: Repository, base_branch: str) -> Runs:
    events = mapping(workflow.get("on")) or dict.fromkeys(strings(workflow.get("on")))
    if "pull_request" not in events:
        return Runs.MAYBE if any(event in events for event in OTHER_EVENTS) else Runs.NEVER
    filters = mapping(events["pull_request"])
    if not _admits(repo, filters, "branches", [base_branch]) or not _admits(repo, filters, "paths", repo.changed):
        return Runs.NEVER
    return Runs.SURELY if "synchronize" in strings(filters.get("types", "synchronize")) else Runs.MAYBE


def _admits(repo: Repository, filters: dict[str, Any], kind: str, names: Sequence[str]) -> bool:
    def named(key: str) -> set[str]:
        return globbed(map(repo.spend, strings(filters.get(key))), names)

    return bool((named(kind) if kind in filters else set(names)) - named(f"{kind}-ignore"))
