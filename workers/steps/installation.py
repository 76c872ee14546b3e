"""Asking GitHub which repositories an installation has now."""

from bot.domain.tasks import Repository
from bot.github.app import NoAccessError, Scope
from bot.github.registration import repositories_of
from bot.store import repositories
from workers.work import Work


async def present_repositories(work: Work, installation_id: int) -> dict[int, Repository] | None:
    """By GitHub's id. None if the installation is suspended or gone."""
    work.services.app.forget(installation_id)  # an earlier token proves nothing
    try:
        async with work.github(Scope(installation_id, read_only=("metadata",))) as client:
            return {it.github_id: it for it in await repositories_of(client, installation_id)}
    except NoAccessError as error:
        if error.status in (403, 404):
            return None
        raise


async def confirmed(work: Work, ref: Repository) -> Repository:
    """An event from before a transfer can arrive after it, and must not lead back to the former installation."""
    async with work.read() as tx:
        known = await repositories.last_known(tx, ref.github_id)
    if known is None or known.installation_id == ref.installation_id:
        return ref
    return known if await has_access(work, known.installation_id, known.github_id) else ref


async def has_access(work: Work, installation_id: int, github_id: int | None = None) -> bool:
    work.services.app.forget(installation_id)
    try:
        await work.services.app.grant(Scope(installation_id, github_id, read_only=("metadata",)))
    except NoAccessError:
        return False
    return True
