"""The job after a label was added or removed. Most labels mean nothing to Keeneye, so it makes no call to GitHub."""

from bot.domain.tasks import LabelChanged, ReviewPull
from bot.lifecycle.verdict import Skip
from bot.store import jobs, pulls, repositories, rounds
from workers.work import Work


async def run(work: Work, task: LabelChanged) -> None:
    """Looks again at a head that was skipped. One that was reviewed keeps its result, whatever its labels."""
    async with work.write() as tx:
        repository = await repositories.remember(tx, task.repository)
        pull_id = await pulls.find(tx, repository.id, task.number)
        last = await rounds.latest(tx, pull_id) if pull_id else None
        if last and last.skipped and _bears_on(last.skipped, repository.config.skips_label(task.label), task.added):
            await jobs.add(tx, f"{work.job.key}:review", ReviewPull(repository=task.repository, number=task.number))


def _bears_on(skipped: Skip, listed: bool, added: bool) -> bool:
    """Any label that goes may be the one that skipped it, since the list may have changed."""
    return listed and not skipped.cancels and skipped is not Skip.LABEL if added else skipped is Skip.LABEL
