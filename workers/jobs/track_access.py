"""The jobs that follow where the App is installed, and what its repositories are called."""

from collections.abc import Sequence

from bot.domain.tasks import Access, AccessChanged, PollReactions, RefreshCheck, RepositoryMoved, ReviewPull
from bot.store import jobs, pulls, repositories
from bot.store.database import Tx
from workers.steps.installation import confirmed, has_access, present_repositories
from workers.work import Work


async def run(work: Work, task: AccessChanged) -> None:
    work.services.app.forget(task.installation_id)
    if task.is_partial_removal:
        task = task.model_copy(update={"github_ids": await _lost(work, task.installation_id, task.github_ids or ())})
    granted = task.access is Access.GRANTED
    if task.access is Access.SUSPENDED:  # the news of a suspension can arrive after the news of its end
        granted = await has_access(work, task.installation_id)
    async with work.write() as tx:
        for repository in task.added:
            await repositories.remember(tx, repository, work.job.id)
        access = Access.GRANTED if granted else task.access
        await repositories.set_access(tx, task.installation_id, task.github_ids, access)
        if not granted:
            await jobs.cancel(tx, work.job, task.github_ids)
            return
        await _catch_up(tx, work, task.installation_id, task.github_ids)


async def follow_move(work: Work, task: RepositoryMoved) -> None:
    ref = await confirmed(work, task.repository)
    async with work.write() as tx:
        await repositories.remember(tx, ref, work.job.id)
        await _catch_up(tx, work, task.installation_id, [task.repository.github_id])


async def _lost(work: Work, installation_id: int, named: tuple[int, ...]) -> tuple[int, ...]:
    """Those `named` may be back by now. GitHub names none when it goes from all repositories to selected ones."""
    async with work.read() as tx:
        suspects = named or await repositories.github_ids_in(tx, installation_id)
    present = await present_repositories(work, installation_id)
    return named if present is None else tuple(it for it in suspects if it not in present)


async def _catch_up(tx: Tx, work: Work, installation_id: int, github_ids: Sequence[int] | None) -> None:
    """Events went unheard or jobs were cancelled, so each open pull request may lack an up-to-date check."""
    for repository, number in await pulls.open_in(tx, installation_id, github_ids):
        key = f"{work.job.key}:{repository.github_id}:{number}"
        await jobs.add(tx, f"{key}:refresh", RefreshCheck(repository=repository, number=number))
        await jobs.add(tx, key, ReviewPull(repository=repository, number=number))
    await jobs.keep_going(tx, PollReactions(installation_id=installation_id))
