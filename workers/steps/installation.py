"""Asking GitHub which repositories an installation has now. Events come late and out of order, so none decides it."""

from dataclasses import dataclass

from bot.domain.tasks import Access, Repository
from bot.github.app import NoAccessError, Scope
from bot.github.registration import repositories_of
from bot.store import repositories
from workers.work import Work

_REFUSALS = {403: Access.SUSPENDED, 404: Access.REMOVED, 422: Access.REMOVED}  # the last is for one repository


@dataclass(frozen=True)
class Whereabouts:
    ref: Repository
    access: Access


async def present_repositories(work: Work, installation_id: int) -> dict[int, Repository] | None:
    """By GitHub's id. None if the installation is suspended or gone."""
    present = await _listed(work, installation_id)
    return None if isinstance(present, Access) else present


async def reconcile(work: Work, ref: Repository) -> None:
    """Brings the stored name and installation up to date, if a task says otherwise."""
    if (known := await _last_known(work, ref)) != ref:
        present = await _locate(work, known, ref)
        async with work.write() as tx:
            await repositories.describe(tx, present.ref, present.access)


async def whereabouts(work: Work, ref: Repository) -> Whereabouts:
    return await _locate(work, await _last_known(work, ref), ref)


async def _last_known(work: Work, ref: Repository) -> Repository:
    async with work.read() as tx:
        return await repositories.last_known(tx, ref.github_id) or ref


async def _locate(work: Work, known: Repository, told: Repository) -> Whereabouts:
    """In whichever installation has the better access. If neither has any, it stays where it is known."""
    here = await _look_up(work, known)
    if here.access is Access.GRANTED or told.installation_id == known.installation_id:
        return here
    there = await _look_up(work, told)
    return min(here, there, key=lambda it: list(Access).index(it.access))


async def _look_up(work: Work, ref: Repository) -> Whereabouts:
    present = await _listed(work, ref.installation_id, ref.github_id)
    if isinstance(present, Access):
        return Whereabouts(ref, present)
    return Whereabouts(present.get(ref.github_id, ref), Access.GRANTED if ref.github_id in present else Access.REMOVED)


async def _listed(work: Work, installation_id: int, github_id: int | None = None) -> dict[int, Repository] | Access:
    """The repositories by GitHub's id, or why they cannot be listed."""
    work.services.app.forget(installation_id)  # an earlier token proves nothing
    try:
        async with work.github(Scope(installation_id, github_id, read_only=("metadata",))) as client:
            return {it.github_id: it for it in await repositories_of(client, installation_id)}
    except NoAccessError as error:
        if error.status in _REFUSALS:
            return _REFUSALS[error.status]
        raise
