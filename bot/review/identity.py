"""Gives findings their ids, and tells whether two are about one problem."""

import hashlib
from collections.abc import Container
from itertools import count

from bot.domain.finding import Finding
from bot.domain.text import overlap, squash, stems

# Words alone settle it only when they are this alike; mistaking a second problem for a repeat loses a true catch.
MIN_SAME_RESEMBLANCE = 0.7


def new_id(finding: Finding, code: str, taken: Container[str]) -> str:
    """Makes an id from the code that a finding is about, so that it survives a change of its line or its words."""
    seeds = (f"{finding.file}\n{finding.category}\n{squash(code)}\n{number}" for number in count())
    names = (hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:12] for seed in seeds)
    return next(name for name in names if name not in taken)


def is_plainly_same(finding: Finding, other: Finding) -> bool:
    """Whether they say the same of the same lines, so that no model has to be asked."""
    return (
        lines_apart(finding, other) == 0
        and resemblance(finding, other) >= MIN_SAME_RESEMBLANCE
        and not _name_different_code(finding, other)
    )


def is_same_problem(finding: Finding, other: Finding) -> bool:
    """Whether two findings of one pull request, from any of its rounds, are one."""
    return finding.id == other.id or is_plainly_same(finding, other)


def resemblance(first: Finding, second: Finding) -> float:
    """Returns how alike two findings' words are, from 0 to 1.

    Words from the code are left out, since any two problems on one line share those.
    """
    code = stems(f"{first.quote} {second.quote}")
    said = [stems(f"{f.title} {f.message} {f.evidence.failure_scenario}") for f in (first, second)]
    return 1 if said[0] == said[1] else overlap(said[0] - code, said[1] - code)


def _name_different_code(first: Finding, second: Finding) -> bool:
    """Whether each title names something in the code that the other does not.

    That happens when one mistake is made with two variables of one line.
    """
    code = stems(f"{first.quote} {second.quote}")
    one, other = (stems(finding.title) & code for finding in (first, second))
    return bool(one - other and other - one)


def lines_apart(first: Finding, second: Finding) -> int | None:
    """Counts the lines between two findings: 0 if they share one, and None if they are in different files."""
    if first.file != second.file:
        return None
    return max(0, first.line - second.last_line, second.line - first.last_line)
