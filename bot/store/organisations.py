"""The last good copy of each owner's policy."""

from dataclasses import dataclass

from sqlalchemy import select

from bot.domain.tasks import Repository
from bot.policy.organisation import Organisation
from bot.store.database import Tx, insert
from bot.store.tables import organisations


@dataclass(frozen=True)
class KnownOrganisation:
    policy: Organisation | None = None
    """None if the owner has none."""
    unread: bool = False
    """Every attempt to find out has failed, so that there may be a gate."""


async def of(tx: Tx, ref: Repository) -> KnownOrganisation | None:
    """What is known of the repository's owner. None if GitHub has never been asked."""
    c = organisations.c
    query = select(organisations).where(c.installation_id == ref.installation_id, c.owner == ref.owner.lower())
    row = (await tx.execute(query)).first()
    return KnownOrganisation(row.policy and Organisation.model_validate(row.policy), row.unread) if row else None


async def keep(tx: Tx, ref: Repository, policy: Organisation | None) -> None:
    github_id = policy.github_id if policy else None
    values = {"policy": policy and policy.model_dump(mode="json"), "github_id": github_id, "unread": False}
    adding = insert(tx, organisations).values(installation_id=ref.installation_id, owner=ref.owner.lower(), **values)
    await tx.execute(adding.on_conflict_do_update(index_elements=["installation_id", "owner"], set_=values))


async def mark_unread(tx: Tx, ref: Repository) -> None:
    """Changes nothing if another job has read it meanwhile."""
    row = {"installation_id": ref.installation_id, "owner": ref.owner.lower(), "unread": True}
    await tx.execute(insert(tx, organisations).values(row).on_conflict_do_nothing())
