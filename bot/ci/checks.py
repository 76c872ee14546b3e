"""Which job each of the head's results came from. GitHub gives only a name, and names are not unique."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.ci.repository import Repository
from bot.ci.workflows import Candidate, Job
from bot.domain.ci import CheckResult, CheckState
from bot.domain.text import well_formed

ACTIONS_APP = "github-actions"

_EXPRESSION = re.compile(r"\$\{\{[^{}]*\}\}")
_WORST_FIRST = (CheckState.FAILED, CheckState.RUNNING, CheckState.SKIPPED, CheckState.PASSED)


@dataclass(frozen=True)
class Run:
    """A check on the head. The legs of a matrix are one run, in the worst of their states."""

    name: str
    state: CheckState
    jobs: tuple[Candidate, ...] = ()
    """Those that it may have come from: none for a check from outside Actions, and several if they share a name."""


def expected_runs(jobs: Sequence[Candidate]) -> list[Run]:
    return [Run(_title(each.job), CheckState.EXPECTED, (each,)) for each in jobs if each.certain]


def reported_runs(jobs: Sequence[Candidate], results: Sequence[CheckResult], repo: Repository) -> Iterator[Run]:
    by_origin: dict[tuple[int, ...], list[CheckResult]] = defaultdict(list)
    for result in results:
        if origin := _origin(result, jobs, repo):
            by_origin[origin].append(result)
        else:
            yield Run(result.name, result.state)
    for origin, legs in by_origin.items():
        name = legs[0].name if len(legs) == 1 else _title(jobs[origin[0]].job)
        state = min((leg.state for leg in legs), key=_WORST_FIRST.index)
        yield Run(name, state, tuple(jobs[index] for index in origin))


def _origin(result: CheckResult, jobs: Sequence[Candidate], repo: Repository) -> tuple[int, ...]:
    """The indexes of the jobs whose names spell out the most of the result's."""
    fits = [_fit(each.job, result.name) for each in repo.in_time(jobs)] if result.app == ACTIONS_APP else []
    best = max(fits, default=0)
    return tuple(index for index, fit in enumerate(fits) if fit == best > 0)


def _fit(job: Job, name: str) -> int:
    literals = _EXPRESSION.split(job.name[:200])
    pattern = "*".join(map(glob.escape, literals))
    patterns = [pattern, f"{pattern} (*"] if job.matrix else [pattern]
    fits = any(fnmatchcase(name, each + " / *" * bool(job.uses)) for each in patterns)
    return sum(map(str.isalnum, "".join(literals))) if fits else 0


def _title(job: Job) -> str:
    return well_formed(_EXPRESSION.sub("…", job.name[:200]))
