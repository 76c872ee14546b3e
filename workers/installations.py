"""Asks GitHub which repositories an installation has now. Events come late and out of order, so none decides it."""

from dataclasses import dataclass

from bot.domain.tasks import Access, RepositoryRef
from bot.github.app import NoAccessError, TokenScope
from bot.github.repository import repositories_of
from bot.store import repositories
from workers.job_context import JobContext

_REFUSALS = {403: Access.SUSPENDED, 404: Access.REMOVED, 422: Access.REMOVED}  # the last is for one repository


@dataclass(frozen=True)
class RepositoryLocation:
    ref: RepositoryRef
    access: Access


async def current_repositories(job: JobContext, installation_id: int) -> dict[int, RepositoryRef] | None:
    """Returns an installation's repositories by GitHub's id, or None if it is suspended or gone."""
    present = await _list_repositories(job, installation_id)
    return None if isinstance(present, Access) else present


async def reconcile_repository(job: JobContext, ref: RepositoryRef) -> None:
    """Brings the stored name and installation up to date, if a task says otherwise."""
    if (known := await _last_known(job, ref)) != ref:
        present = await _locate(job, known, ref)
        async with job.write() as tx:
            await repositories.upsert(tx, present.ref, present.access)


async def locate_repository(job: JobContext, ref: RepositoryRef) -> RepositoryLocation:
    return await _locate(job, await _last_known(job, ref), ref)


async def _last_known(job: JobContext, ref: RepositoryRef) -> RepositoryRef:
    async with job.read() as tx:
        return await repositories.last_known(tx, ref.github_id) or ref


async def _locate(job: JobContext, known: RepositoryRef, told: RepositoryRef) -> RepositoryLocation:
    """Finds the repository in whichever installation has the better access. With none, it stays where it is known."""
    here = await _look_up(job, known)
    if here.access is Access.GRANTED or told.installation_id == known.installation_id:
        return here
    there = await _look_up(job, told)
    return min(here, there, key=lambda it: list(Access).index(it.access))


async def _look_up(job: JobContext, ref: RepositoryRef) -> RepositoryLocation:
    present = await _list_repositories(job, ref.installation_id, ref.github_id)
    if isinstance(present, Access):
        return RepositoryLocation(ref, present)
    return RepositoryLocation(
        present.get(ref.github_id, ref), Access.GRANTED if ref.github_id in present else Access.REMOVED
    )


async def _list_repositories(
    job: JobContext, installation_id: int, github_id: int | None = None
) -> dict[int, RepositoryRef] | Access:
    """Returns the repositories by GitHub's id, or why they cannot be listed."""
    job.services.app.forget(installation_id)  # an earlier token proves nothing
    try:
        async with job.github(TokenScope(installation_id, github_id, read_only=("metadata",))) as client:
            return {it.github_id: it for it in await repositories_of(client, installation_id)}
    except NoAccessError as error:
        if error.status in _REFUSALS:
            return _REFUSALS[error.status]
        raise
