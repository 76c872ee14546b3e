"""Repositories, the last good copy of their owners' policy, and the set of them that a viewer may see.

A repository is also the team that learns. GitHub's id follows it through renames and transfers. Every query for the
dashboard takes a `ViewerScope`, so that none can forget to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, delete, func, literal, select, true, update

from bot.domain.errors import InputError
from bot.domain.events import MAX_NAME_CHARS
from bot.domain.tasks import Access, RepositoryRef
from bot.policy.config import Config
from bot.policy.organisation import Organisation, combine
from bot.store.database import Tx, dialect_insert, now
from bot.store.tables import names, organisations, repos


@dataclass(frozen=True)
class KnownRepository:
    id: int
    ref: RepositoryRef
    last_good_config: Config | None
    """Its own settings alone."""
    active: bool
    organisation: Organisation | None

    @property
    def config(self) -> Config:
        """The settings in force when they were last read."""
        return combine(self.last_good_config or Config(), self.organisation)[0]


@dataclass(frozen=True)
class KnownOrganisation:
    policy: Organisation | None = None
    """None if the owner has none."""
    unread: bool = False
    """Every attempt to find out has failed, so that there may be a gate."""


@dataclass(frozen=True)
class ViewerScope:
    github_ids: frozenset[int] | None
    """None for every team, also those that are no repository on GitHub."""

    def covers(self, repository_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """Returns the condition that a column names one of these repositories."""
        if self.github_ids is None:
            return true()
        granted = repos.alias()
        # Written into the statement, since a driver takes only so many parameters.
        ids = bindparam(None, sorted(self.github_ids), granted.c.github_id.type, expanding=True, literal_execute=True)
        return repository_id.in_(select(granted.c.id).where(granted.c.github_id.in_(ids)))


EVERYTHING = ViewerScope(None)


async def get_or_create(tx: Tx, ref: RepositoryRef) -> KnownRepository:
    """Returns what is known of a repository. `ref` may be out of date, so it is stored only for a new one."""
    ours = select(repos).where(repos.c.github_id == ref.github_id)
    if (row := (await tx.execute(ours)).first()) is None:
        await upsert(tx, ref, Access.GRANTED)
        row = (await tx.execute(ours)).one()
    config = None if row.last_good_config is None else Config.model_validate(row.last_good_config)
    return KnownRepository(row.id, _ref(row), config, row.active, await organisation_of(tx, row.id))


async def upsert(tx: Tx, ref: RepositoryRef, access: Access) -> None:
    """Stores a repository's present name, installation and access."""
    ours = repos.c.github_id == ref.github_id
    row = (await tx.execute(select(repos).where(ours).with_for_update())).first()
    if row is None or row.name != ref.name:
        await _free_name(tx, ref, keep_unclaimed=row is None)
    if row and row.name != ref.name:
        await _point_name(tx, ref.name, row.id)
    target = repos.c.id == (row.id if row else await get_or_create_team(tx, ref.name))
    await tx.execute(update(repos).where(target).values(ref.model_dump() | _access_columns(access)))


async def last_known(tx: Tx, github_id: int) -> RepositoryRef | None:
    row = (await tx.execute(select(repos).where(repos.c.github_id == github_id))).first()
    return _ref(row) if row else None


async def set_access(tx: Tx, installation_id: int, github_ids: Sequence[int] | None, access: Access) -> None:
    await tx.execute(update(repos).where(installed(installation_id, github_ids)).values(_access_columns(access)))


async def github_ids_in(tx: Tx, installation_id: int) -> list[int]:
    """Returns GitHub's ids of the repositories that have not left the installation."""
    still_in = installed(installation_id, None) & repos.c.removed_at.is_(None)
    return list(await tx.scalars(select(repos.c.github_id).where(still_in)))


def installed(installation_id: int, github_ids: Sequence[int] | None) -> ColumnElement[bool]:
    """Returns the condition that a repository is in the installation, and among `github_ids` if they are given."""
    ours = repos.c.installation_id == installation_id
    return ours if github_ids is None else ours & repos.c.github_id.in_(github_ids)


async def get_or_create_team(tx: Tx, name: str) -> int:
    """Returns the id of the team of that name, and creates the team if there is none."""
    if not 0 < len(name) <= MAX_NAME_CHARS or "\0" in name:
        raise InputError(f"A team's name has 1 to {MAX_NAME_CHARS} characters, such as acme/shop.")
    while (found := await find_team(tx, name)) is None:
        # Either insert yields to another writer who is making the same team, perhaps in another case.
        create = dialect_insert(tx, repos).values(name=name).on_conflict_do_nothing()
        if new := await tx.scalar(create.returning(repos.c.id)):
            claim = dialect_insert(tx, names).values(name=name.lower(), repository_id=new).on_conflict_do_nothing()
            if await tx.scalar(claim.returning(names.c.repository_id)) is None:
                await tx.execute(delete(repos).where(repos.c.id == new))
    return found


async def find_team(tx: Tx, name: str) -> int | None:
    """Returns a team's id by its name in any case, or by a former name until another repository takes it."""
    found: int | None = await tx.scalar(select(names.c.repository_id).where(names.c.name == name.lower()))
    return found or await tx.scalar(select(repos.c.id).where(repos.c.name == name))


async def team_name(tx: Tx, repository_id: int) -> str:
    name: str = (await tx.execute(select(repos.c.name).where(repos.c.id == repository_id))).scalar_one()
    return name


async def team_names(tx: Tx) -> list[str]:
    return sorted(await tx.scalars(select(repos.c.name)), key=str.lower)


async def lock(tx: Tx, repository_id: int) -> str:
    """Makes a team's writers take turns until the transaction ends. Returns its name."""
    query = select(repos.c.name).where(repos.c.id == repository_id).with_for_update(key_share=True)
    name: str = (await tx.execute(query)).scalar_one()
    return name


async def config_of(tx: Tx, repository_id: int) -> Config:
    """Returns a team's last good settings, laid over its organisation's."""
    own = await tx.scalar(select(repos.c.last_good_config).where(repos.c.id == repository_id))
    return combine(Config.model_validate(own or {}), await organisation_of(tx, repository_id))[0]


async def has_config(tx: Tx, repository_id: int) -> bool:
    """Whether both its own settings and its organisation's are known, so that no gate can be missed."""
    known = repos.c.last_good_config.is_not(None)
    own = await tx.scalar(select(known).where(repos.c.id == repository_id))
    return bool(own) and await knows_organisation(tx, repository_id)


async def save_config(tx: Tx, repository_id: int, config: Config) -> None:
    await tx.execute(
        update(repos)
        .where(repos.c.id == repository_id)
        .values(last_good_config=config.model_dump(mode="json", exclude_unset=True))
    )


async def organisation_of(tx: Tx, repository_id: int) -> Organisation | None:
    """Returns the last good policy of the repository's owner."""
    known = await _owner(tx, repository_id)
    return known.policy if known else None


async def knows_organisation(tx: Tx, repository_id: int) -> bool:
    """Whether the owner's settings are known. They are not if they were asked for and could never be read."""
    owner = await _owner(tx, repository_id)
    return not (owner and (owner.unread or (owner.policy and not owner.policy.settings_read)))


async def find_organisation(tx: Tx, ref: RepositoryRef) -> KnownOrganisation | None:
    """Returns what is known of the repository's owner, or None if GitHub has never been asked."""
    c = organisations.c
    query = select(organisations).where(c.installation_id == ref.installation_id, c.owner == ref.owner.lower())
    row = (await tx.execute(query)).first()
    return KnownOrganisation(row.policy and Organisation.model_validate(row.policy), row.unread) if row else None


async def save_organisation(tx: Tx, ref: RepositoryRef, policy: Organisation | None) -> None:
    github_id = policy.github_id if policy else None
    values = {"policy": policy and policy.model_dump(mode="json"), "github_id": github_id, "unread": False}
    adding = dialect_insert(tx, organisations).values(
        installation_id=ref.installation_id, owner=ref.owner.lower(), **values
    )
    await tx.execute(adding.on_conflict_do_update(index_elements=["installation_id", "owner"], set_=values))


async def mark_organisation_unread(tx: Tx, ref: RepositoryRef) -> None:
    """Records that the owner's policy could not be read, unless another job has read it meanwhile."""
    row = {"installation_id": ref.installation_id, "owner": ref.owner.lower(), "unread": True}
    await tx.execute(dialect_insert(tx, organisations).values(row).on_conflict_do_nothing())


async def _owner(tx: Tx, repository_id: int) -> KnownOrganisation | None:
    query = select(repos).where(repos.c.id == repository_id, repos.c.github_id.is_not(None))
    row = (await tx.execute(query)).first()
    return await find_organisation(tx, _ref(row)) if row else None


def _ref(row: Row[Any]) -> RepositoryRef:
    return RepositoryRef(github_id=row.github_id, name=row.name, installation_id=row.installation_id)


def _access_columns(access: Access) -> dict[str, Any]:
    """Returns the columns to set. The purge counts from the first news of a removal, and only a grant calls it off."""
    since = repos.c.removed_at
    first = func.coalesce(since, literal(now(), since.type))
    removed_at = {Access.GRANTED: None, Access.SUSPENDED: since, Access.REMOVED: first}[access]
    return {"active": access is Access.GRANTED, "removed_at": removed_at}


async def _free_name(tx: Tx, ref: RepositoryRef, keep_unclaimed: bool) -> None:
    """Takes a name from the team that holds it, so that the name's new owner does not get that team's history."""
    query = select(repos).join(names).where(names.c.name == ref.name.lower())
    holder = (await tx.execute(query)).first()
    if holder is None or holder.github_id == ref.github_id:
        return
    if holder.name.lower() == ref.name.lower():
        if holder.github_id is None and keep_unclaimed:
            return
        aside = f"{holder.name}@{holder.id}"
        await tx.execute(update(repos).where(repos.c.id == holder.id).values(name=aside))
        await _point_name(tx, aside, holder.id)
    await tx.execute(delete(names).where(names.c.name == ref.name.lower(), names.c.repository_id == holder.id))


async def _point_name(tx: Tx, name: str, repository_id: int) -> None:
    values = {"name": name.lower(), "repository_id": repository_id}
    await tx.execute(
        dialect_insert(tx, names).values(values).on_conflict_do_update(index_elements=["name"], set_=values)
    )
