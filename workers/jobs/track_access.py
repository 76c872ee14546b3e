"""The jobs that follow where the App is installed, and what its repositories are called."""

from collections.abc import Mapping, Sequence

from bot.domain.tasks import Access, AccessChanged, PollReactions, RefreshCheck, Repository, RepositoryMoved, ReviewPull
from bot.store import jobs, pulls, repositories
from bot.store.database import Tx
from workers.steps.installation import present_repositories, whereabouts
from workers.work import Work


async def run(work: Work, task: AccessChanged) -> None:
    if task.access is Access.REMOVED and task.github_ids is None:  # an uninstall is the one change that is final
        work.services.app.forget(task.installation_id)
        await _revoke(work, task, None)
        return
    present = await present_repositories(work, task.installation_id)
    if task.access is Access.REMOVED:
        await _revoke(work, task, await _lost(work, task, present))
    elif present is not None:  # also for the news of a suspension that has ended since
        await _grant(work, task, present)
    elif task.access is Access.SUSPENDED:
        await _revoke(work, task, None)


async def follow_move(work: Work, task: RepositoryMoved) -> None:
    present = await whereabouts(work, task.repository)
    async with work.write() as tx:
        await repositories.describe(tx, present.ref, present.access)
        if present.access is Access.GRANTED:
            await _catch_up(tx, work, present.ref.installation_id, [present.ref.github_id])


async def _grant(work: Work, task: AccessChanged, present: Mapping[int, Repository]) -> None:
    named = present.values() if task.github_ids is None else (present[it] for it in task.github_ids if it in present)
    async with work.write() as tx:
        for repository in named:
            if work.settings.allows(repository.name.partition("/")[0]):
                await repositories.describe(tx, repository, Access.GRANTED)
        await _catch_up(tx, work, task.installation_id, task.github_ids)


async def _revoke(work: Work, task: AccessChanged, github_ids: Sequence[int] | None) -> None:
    async with work.write() as tx:
        await repositories.set_access(tx, task.installation_id, github_ids, task.access)
        await jobs.cancel(tx, work.job, github_ids)


async def _lost(work: Work, task: AccessChanged, present: Mapping[int, Repository] | None) -> Sequence[int]:
    """Those named may be back by now. GitHub names none when it goes from all repositories to selected ones."""
    if present is None:
        return task.github_ids or ()
    async with work.read() as tx:
        suspects = task.github_ids or await repositories.github_ids_in(tx, task.installation_id)
    return [it for it in suspects if it not in present]


async def _catch_up(tx: Tx, work: Work, installation_id: int, github_ids: Sequence[int] | None) -> None:
    """Events went unheard or jobs were cancelled, so each open pull request may lack an up-to-date check."""
    for repository, number in await pulls.open_in(tx, installation_id, github_ids):
        key = f"{work.job.key}:{repository.github_id}:{number}"
        await jobs.add(tx, f"{key}:refresh", RefreshCheck(repository=repository, number=number))
        await jobs.add(tx, key, ReviewPull(repository=repository, number=number))
    await jobs.keep_going(tx, PollReactions(installation_id=installation_id))
