"""Which job each check run came from. GitHub gives only a name, and names are not unique."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.domain.ci import CheckResult
from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.patterns import fits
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
        if len({job.origin for job in claimants}) <= len(same_name):
            yield from ((job, result) for job in claimants for result in same_name)


def _rank(job: Job, name: str) -> tuple[int, int] | None:
    """First by how much of the name the workflow spells out, then by how sure the job is to run."""
    cut = name.removesuffix("...") if len(name) >= NAME_LIMIT else ""
    fitting = [own for own in job.names if (cut and own.startswith(cut)) or fits(own, name)]
    spelled = [own.replace(UNKNOWN, "") for own in fitting]
    telling = [len(own) for own in spelled if any(letter.isalnum() for letter in own)]
    return (max(telling), job.runs) if telling else None
