"""Repositories, which are also the teams that learn. GitHub's id follows one through renames and transfers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, literal, select, update

from bot.domain.errors import InputError
from bot.domain.event_payloads import LONGEST_NAME
from bot.domain.tasks import Access, Repository
from bot.policy.config import Config
from bot.policy.organisation import Organisation, combine
from bot.store import organisations
from bot.store.database import Tx, insert, now
from bot.store.tables import names, repositories


@dataclass(frozen=True)
class KnownRepository:
    id: int
    ref: Repository
    last_good_config: Config | None
    """Its own settings alone."""
    active: bool
    organisation: Organisation | None

    @property
    def config(self) -> Config:
        """The settings in force when they were last read."""
        return combine(self.last_good_config or Config(), self.organisation)[0]


async def remember(tx: Tx, ref: Repository) -> KnownRepository:
    """What is known of a repository. `ref` may be out of date, so it counts only for one that is new."""
    ours = select(repositories).where(repositories.c.github_id == ref.github_id)
    if (row := (await tx.execute(ours)).first()) is None:
        await describe(tx, ref, Access.GRANTED)
        row = (await tx.execute(ours)).one()
    config = None if row.last_good_config is None else Config.model_validate(row.last_good_config)
    return KnownRepository(row.id, _ref(row), config, row.active, await organisation_of(tx, row.id))


async def config_of(tx: Tx, repository_id: int) -> Config:
    """The last good settings of any team, over its organisation's."""
    own = await tx.scalar(select(repositories.c.last_good_config).where(repositories.c.id == repository_id))
    return combine(Config.model_validate(own or {}), await organisation_of(tx, repository_id))[0]


async def organisation_of(tx: Tx, repository_id: int) -> Organisation | None:
    """The last good policy of the repository's owner."""
    known = await _owner(tx, repository_id)
    return known.policy if known else None


async def knows_organisation(tx: Tx, repository_id: int) -> bool:
    """False if its owner's settings have been asked for and never read, so that they may set a gate."""
    owner = await _owner(tx, repository_id)
    return not (owner and (owner.unread or (owner.policy and not owner.policy.settings_read)))


async def _owner(tx: Tx, repository_id: int) -> organisations.KnownOrganisation | None:
    query = select(repositories).where(repositories.c.id == repository_id, repositories.c.github_id.is_not(None))
    row = (await tx.execute(query)).first()
    return await organisations.of(tx, _ref(row)) if row else None


async def describe(tx: Tx, ref: Repository, access: Access) -> None:
    """Takes in a repository's present name, installation and access."""
    ours = repositories.c.github_id == ref.github_id
    row = (await tx.execute(select(repositories).where(ours).with_for_update())).first()
    if row is None or row.name != ref.name:
        await _vacate(tx, ref, keep_unclaimed=row is None)
    if row and row.name != ref.name:
        await _lead(tx, ref.name, row.id)
    target = repositories.c.id == (row.id if row else await team(tx, ref.name))
    await tx.execute(update(repositories).where(target).values(ref.model_dump() | _state(access)))


async def last_known(tx: Tx, github_id: int) -> Repository | None:
    row = (await tx.execute(select(repositories).where(repositories.c.github_id == github_id))).first()
    return _ref(row) if row else None


def _ref(row: Row[Any]) -> Repository:
    return Repository(github_id=row.github_id, name=row.name, installation_id=row.installation_id)


async def team(tx: Tx, name: str) -> int:
    """The team of that name, which is made if there is none."""
    if not 0 < len(name) <= LONGEST_NAME or "\0" in name:
        raise InputError(f"A team's name has 1 to {LONGEST_NAME} characters, such as acme/shop.")
    while (found := await find_team(tx, name)) is None:
        # Either insert yields to another writer who is making the same team, perhaps in another case.
        create = insert(tx, repositories).values(name=name).on_conflict_do_nothing()
        if new := await tx.scalar(create.returning(repositories.c.id)):
            claim = insert(tx, names).values(name=name.lower(), repository_id=new).on_conflict_do_nothing()
            if await tx.scalar(claim.returning(names.c.repository_id)) is None:
                await tx.execute(delete(repositories).where(repositories.c.id == new))
    return found


async def find_team(tx: Tx, name: str) -> int | None:
    """In any case, and by a former name until another repository takes it."""
    found: int | None = await tx.scalar(select(names.c.repository_id).where(names.c.name == name.lower()))
    return found or await tx.scalar(select(repositories.c.id).where(repositories.c.name == name))


async def team_name(tx: Tx, repository_id: int) -> str:
    name: str = (await tx.execute(select(repositories.c.name).where(repositories.c.id == repository_id))).scalar_one()
    return name


async def lock(tx: Tx, repository_id: int) -> str:
    """Makes a team's writers take turns until the transaction ends. Returns its name."""
    query = select(repositories.c.name).where(repositories.c.id == repository_id).with_for_update(key_share=True)
    name: str = (await tx.execute(query)).scalar_one()
    return name


async def team_names(tx: Tx) -> list[str]:
    return sorted(await tx.scalars(select(repositories.c.name)), key=str.lower)


async def set_access(tx: Tx, installation_id: int, github_ids: Sequence[int] | None, access: Access) -> None:
    await tx.execute(update(repositories).where(installed(installation_id, github_ids)).values(_state(access)))


def _state(access: Access) -> dict[str, Any]:
    """The purge counts from the first news of a removal, and only a grant calls it off."""
    since = repositories.c.removed_at
    first = func.coalesce(since, literal(now(), since.type))
    removed_at = {Access.GRANTED: None, Access.SUSPENDED: since, Access.REMOVED: first}[access]
    return {"active": access is Access.GRANTED, "removed_at": removed_at}


async def github_ids_in(tx: Tx, installation_id: int) -> list[int]:
    """Of those that have not left the installation."""
    still_in = installed(installation_id, None) & repositories.c.removed_at.is_(None)
    return list(await tx.scalars(select(repositories.c.github_id).where(still_in)))


def installed(installation_id: int, github_ids: Sequence[int] | None) -> ColumnElement[bool]:
    ours = repositories.c.installation_id == installation_id
    return ours if github_ids is None else ours & repositories.c.github_id.in_(github_ids)


async def keep_config(tx: Tx, repository_id: int, config: Config) -> None:
    await tx.execute(
        update(repositories)
        .where(repositories.c.id == repository_id)
        .values(last_good_config=config.model_dump(mode="json", exclude_unset=True))
    )


async def has_config(tx: Tx, repository_id: int) -> bool:
    known = repositories.c.last_good_config.is_not(None)
    own = await tx.scalar(select(known).where(repositories.c.id == repository_id))
    return bool(own) and await knows_organisation(tx, repository_id)


async def _vacate(tx: Tx, ref: Repository, keep_unclaimed: bool) -> None:
    """A repository that takes over another's name does not take over its history."""
    query = select(repositories).join(names).where(names.c.name == ref.name.lower())
    holder = (await tx.execute(query)).first()
    if holder is None or holder.github_id == ref.github_id:
        return
    if holder.name.lower() == ref.name.lower():
        if holder.github_id is None and keep_unclaimed:
            return
        aside = f"{holder.name}@{holder.id}"
        await tx.execute(update(repositories).where(repositories.c.id == holder.id).values(name=aside))
        await _lead(tx, aside, holder.id)
    await tx.execute(delete(names).where(names.c.name == ref.name.lower(), names.c.repository_id == holder.id))


async def _lead(tx: Tx, name: str, repository_id: int) -> None:
    values = {"name": name.lower(), "repository_id": repository_id}
    await tx.execute(insert(tx, names).values(values).on_conflict_do_update(index_elements=["name"], set_=values))
