"""Repositories, which are also the teams that learn. GitHub's id follows one through renames and transfers."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, cast, select, update

from bot.domain.tasks import Repository
from bot.policy.config import Config
from bot.store.database import Tx, insert
from bot.store.tables import repositories


@dataclass(frozen=True)
class KnownRepository:
    id: int
    ref: Repository
    last_good_config: Config | None


async def remember(tx: Tx, ref: Repository, job_id: int) -> KnownRepository:
    """What is known of a repository, after taking in what a job says of it, unless a later job has spoken."""
    ours = repositories.c.github_id == ref.github_id
    row = (await tx.execute(select(repositories).where(ours).with_for_update())).first()
    if row is None or row.described_by_job < job_id:
        if row is None or row.name != ref.name:
            await _vacate(tx, ref, keep_unclaimed=row is None)
        values = ref.model_dump() | {"active": True, "described_by_job": job_id}
        if row is None:
            await tx.execute(insert(tx, repositories).values(name=ref.name).on_conflict_do_nothing())
        target = ours if row else repositories.c.name == ref.name
        row = (await tx.execute(update(repositories).where(target).values(values).returning(repositories))).one()
    config = None if row.last_good_config is None else Config.model_validate(row.last_good_config)
    current = Repository(github_id=row.github_id, name=row.name, installation_id=row.installation_id)
    return KnownRepository(row.id, current, config)


async def set_active(tx: Tx, installation_id: int, github_ids: Sequence[int] | None, active: bool) -> None:
    await tx.execute(update(repositories).where(installed(installation_id, github_ids)).values(active=active))


def installed(installation_id: int, github_ids: Sequence[int] | None) -> ColumnElement[bool]:
    ours = repositories.c.installation_id == installation_id
    return ours if github_ids is None else ours & repositories.c.github_id.in_(github_ids)


async def keep_config(tx: Tx, repository_id: int, config: Config) -> None:
    await tx.execute(
        update(repositories)
        .where(repositories.c.id == repository_id)
        .values(last_good_config=config.model_dump(mode="json"))
    )


async def has_config(tx: Tx, repository_id: int) -> bool:
    known = repositories.c.last_good_config.is_not(None)
    return bool(await tx.scalar(select(known).where(repositories.c.id == repository_id)))


async def _vacate(tx: Tx, ref: Repository, keep_unclaimed: bool) -> None:
    """A repository that takes over another's name does not take over its history."""
    other = repositories.c.github_id != ref.github_id
    if not keep_unclaimed:
        other |= repositories.c.github_id.is_(None)
    await tx.execute(
        update(repositories)
        .where(repositories.c.name == ref.name, other)
        .values(name=f"{ref.name}@" + cast(repositories.c.id, Text))
    )
