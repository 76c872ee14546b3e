"""What CI covers in one change. A wrong "covered" hides bugs, so whatever is in doubt is not covered."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.changes.snapshot import Snapshot
from bot.domain.ci import Boundary, CheckResult, CheckState, Concern, Cover
from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.patterns import selected
from bot.policy.ci.repository import Repository, TooComplexError
from bot.policy.ci.results import jobs_that_ran
from bot.policy.ci.services import uses_named
from bot.policy.ci.tools import REPORTERS, Use
from bot.policy.ci.workflows import jobs_in

ACTIONS_APP = "github-actions"
OVERRIDE = "ci.covers"
_LIVE = (CheckState.FAILED, CheckState.RUNNING, CheckState.PASSED)
_WORST_FIRST = (*_LIVE, CheckState.EXPECTED)


class _Seen(NamedTuple):
    use: Use
    check: str
    state: CheckState


def derive_boundary(
    trusted: Snapshot,
    changed_paths: Sequence[str],
    results: Sequence[CheckResult] | None,
    base_branch: str,
    override: Mapping[Concern, Sequence[str]] | None,
) -> Boundary:
    """`trusted` is the default branch's tip. `results` is None where none can be seen, as in a local review."""
    failures = tuple(result for result in results or () if result.state is CheckState.FAILED)
    repo = Repository(trusted, changed_paths)
    if override is not None:
        seen = _declared(repo, override)
    elif results is None:
        seen = _expected(repo, base_branch)
    else:
        seen = _reported(repo, base_branch, [result for result in results if result.state in _LIVE])
    return Boundary(covers=_merged(_reports_limited_to_tested(seen)), failures=failures)


def _declared(repo: Repository, override: Mapping[Concern, Sequence[str]]) -> list[_Seen]:
    uses = (Use(OVERRIDE, concern, frozenset(selected(globs, repo.changed))) for concern, globs in override.items())
    return [_Seen(use, OVERRIDE, CheckState.EXPECTED) for use in uses]


def _expected(repo: Repository, base_branch: str) -> list[_Seen]:
    return [
        _Seen(use, job.names[0].replace(UNKNOWN, "…"), CheckState.EXPECTED)
        for job in jobs_in(repo, base_branch, sure_only=True)
        for use in _within_budget(repo, job.uses())
    ]


def _reported(repo: Repository, base_branch: str, results: list[CheckResult]) -> list[_Seen]:
    from_actions = [result for result in results if result.app == ACTIONS_APP]
    jobs = jobs_in(repo, base_branch, sure_only=False) if from_actions else []
    seen = [
        _Seen(use, result.name, result.state)
        for job, result in jobs_that_ran(jobs, from_actions)
        for use in _within_budget(repo, job.uses())
    ]
    # A workflow says which languages CodeQL scans; the check of that name does not.
    described = {each.use.tool for each in seen} & {"CodeQL"}
    return seen + [
        _Seen(use, result.name, result.state)
        for result in results
        if result.app != ACTIONS_APP
        for use in _within_budget(repo, uses_named(repo, result.name))
        if use.tool not in described
    ]


def _within_budget(repo: Repository, uses: Iterable[Use]) -> Iterator[Use]:
    repo.start_job()
    with suppress(TooComplexError):
        yield from uses


def _reports_limited_to_tested(seen: list[_Seen]) -> list[_Seen]:
    """A coverage service knows only the code that tests ran on, so it follows them wherever they are known."""
    tests = [each.use.files for each in seen if each.use.concern is Concern.TESTS]
    tested = frozenset[str]().union(*tests)
    return [
        each._replace(use=Use(each.use.tool, each.use.concern, each.use.files & tested))
        if tests and each.use.tool in REPORTERS
        else each
        for each in seen
    ]


def _merged(seen: list[_Seen]) -> tuple[Cover, ...]:
    """Where several checks run one tool on a file, as the legs of a matrix do, the worst of them stands for all."""
    named: dict[tuple[Concern, str], set[str]] = {}
    files: dict[tuple[Concern, str, str, CheckState], set[str]] = {}
    for use, check, state in sorted(seen, key=lambda each: (_WORST_FIRST.index(each.state), -len(each.use.files))):
        earlier = named.setdefault((use.concern, use.tool), set())
        if new := use.files - earlier:
            earlier |= new
            files.setdefault((use.concern, use.tool, check, state), set()).update(new)
    covers = (
        Cover(concern=concern, tool=tool, check=check, state=state, files=tuple(sorted(paths)))
        for (concern, tool, check, state), paths in files.items()
    )
    return tuple(sorted(covers, key=lambda cover: list(Concern).index(cover.concern)))
