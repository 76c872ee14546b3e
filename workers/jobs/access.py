"""The jobs that follow where the App is installed, and what its repositories are called."""

from collections.abc import Mapping, Sequence

from bot.domain.tasks import (
    Access,
    AccessChanged,
    PollReactions,
    RefreshCheck,
    RepositoryMoved,
    RepositoryRef,
    ReviewPull,
)
from bot.store import pulls, queue, repositories
from bot.store.database import Tx
from workers.installations import current_repositories, locate_repository
from workers.job_context import JobContext


async def track_access(job: JobContext, task: AccessChanged) -> None:
    """Records that the App was installed, suspended or removed, as far as GitHub still says so."""
    if task.access is Access.REMOVED and task.github_ids is None:  # an uninstall is the one change that is final
        job.services.app.forget(task.installation_id)
        await _revoke(job, task, None)
        return
    present = await current_repositories(job, task.installation_id)
    if task.access is Access.REMOVED:
        await _revoke(job, task, await _removed_repositories(job, task, present))
    elif present is not None:  # also for the news of a suspension that has ended since
        await _grant(job, task, present)
    elif task.access is Access.SUSPENDED:
        await _revoke(job, task, None)


async def follow_move(job: JobContext, task: RepositoryMoved) -> None:
    """Records a repository's new name or owner."""
    present = await locate_repository(job, task.repository)
    async with job.write() as tx:
        await repositories.upsert(tx, present.ref, present.access)
        if present.access is Access.GRANTED:
            await _catch_up(tx, job, present.ref.installation_id, [present.ref.github_id])


async def _grant(job: JobContext, task: AccessChanged, present: Mapping[int, RepositoryRef]) -> None:
    named = present.values() if task.github_ids is None else (present[it] for it in task.github_ids if it in present)
    async with job.write() as tx:
        for repository in named:
            if job.settings.allows(repository.name.partition("/")[0]):
                await repositories.upsert(tx, repository, Access.GRANTED)
        await _catch_up(tx, job, task.installation_id, task.github_ids)


async def _revoke(job: JobContext, task: AccessChanged, github_ids: Sequence[int] | None) -> None:
    async with job.write() as tx:
        await repositories.set_access(tx, task.installation_id, github_ids, task.access)
        await queue.cancel(tx, job.record, github_ids)


async def _removed_repositories(
    job: JobContext, task: AccessChanged, present: Mapping[int, RepositoryRef] | None
) -> Sequence[int]:
    """Returns the ids of the repositories that the installation has really lost.

    Those named may be back by now. GitHub names none when it goes from all repositories to selected ones.
    """
    if present is None:
        return task.github_ids or ()
    async with job.read() as tx:
        suspects = task.github_ids or await repositories.github_ids_in(tx, task.installation_id)
    return [it for it in suspects if it not in present]


async def _catch_up(tx: Tx, job: JobContext, installation_id: int, github_ids: Sequence[int] | None) -> None:
    """Queues a review and a refresh of each open pull request, since events went unheard or jobs were cancelled."""
    for repository, number in await pulls.open_in(tx, installation_id, github_ids):
        key = f"{job.record.key}:{repository.github_id}:{number}"
        await queue.add(tx, f"{key}:refresh", RefreshCheck(repository=repository, number=number))
        await queue.add(tx, key, ReviewPull(repository=repository, number=number))
    await queue.ensure_recurring(tx, PollReactions(installation_id=installation_id))
