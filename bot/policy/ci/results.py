"""Which job each check run came from. GitHub gives only a name, and names are not unique."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.domain.ci import CheckResult
from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.workflows import Job

NAME_LIMIT = 100  # GitHub cuts a longer name and ends it with three dots


def jobs_that_ran(jobs: Sequence[Job], results: Sequence[CheckResult]) -> Iterator[tuple[Job, CheckResult]]:
    """A result goes to the jobs that fit it best, and to none if there are more such jobs than results."""
    by_name = defaultdict(list)
    for result in results:
        by_name[result.name].append(result)
    for name, same_name in by_name.items():
        fitting = [(rank, job) for job in jobs if (rank := _rank(job, name))]
        best = max((rank for rank, _ in fitting), default=None)
        claimants = [job for rank, job in fitting if rank == best]
        if len({(job.origin, job.names[0]) for job in claimants}) <= len(same_name):
            yield from ((job, result) for job in claimants for result in same_name)


def _rank(job: Job, name: str) -> tuple[int, int] | None:
    """First by how much of the name the workflow spells out, then by how sure the job is to run."""
    fitting = [own for own in job.names if _fits(own, name) or _fits_if_cut(own, name)]
    spelled = [own.replace(UNKNOWN, "") for own in fitting]
    telling = [min(len(own), len(name)) for own in spelled if any(letter.isalnum() for letter in own)]
    return (max(telling), job.runs) if telling else None


def _fits(template: str, name: str) -> bool:
    """Whether `name` is what `template` could be, once its unknown parts are known."""
    if UNKNOWN not in template:
        return template == name
    start, *middle, end = template.split(UNKNOWN)
    rest = name.removeprefix(start)
    for part in filter(None, middle):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return name.startswith(start) and rest.endswith(end)


def _fits_if_cut(template: str, name: str) -> bool:
    start, unknown, _ = template.partition(UNKNOWN)
    was_cut = len(name) >= NAME_LIMIT and name.endswith("...")
    return was_cut and (start.startswith(name[:-3]) or bool(start and unknown and name.startswith(start)))
