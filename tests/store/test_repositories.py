"""What is remembered of a repository, on both databases."""

import asyncio

import pytest
from sqlalchemy import select

from bot.domain.tasks import Access, RepositoryRef
from bot.policy.config_file import parse_config
from bot.store import repositories, tables

BILLING = RepositoryRef(github_id=2**40, name="acme/billing", installation_id=2**41)


async def remember(db, ref):
    async with db.write() as tx:
        return await repositories.get_or_create(tx, ref)


async def test_first_jobs_that_start_together_agree_on_one_repository(db):
    known = await asyncio.gather(*(remember(db, BILLING) for _ in range(5)))

    assert len({repository.id for repository in known}) == 1


@pytest.mark.parametrize("covers", ["[]", "auto", "{lint: ['*.py'], tests: yes}"])
async def test_a_config_comes_back_as_it_was_kept(db, covers):
    text = f"fail_on: minor\nignore: ['*.lock']\nskip_authors: []\nstructure: {{lines: 9}}\nci: {{covers: {covers}}}"
    parsed = parse_config(text.encode())
    known = await remember(db, BILLING)
    async with db.write() as tx:
        await repositories.save_config(tx, known.id, parsed.config)

    assert parsed.ok
    assert (await remember(db, BILLING)).last_good_config == parsed.config


async def test_the_purge_counts_from_the_first_removal_and_only_a_grant_calls_it_off(db):
    since = []
    for access in (Access.REMOVED, Access.REMOVED, Access.SUSPENDED, Access.GRANTED):
        async with db.write() as tx:
            await repositories.upsert(tx, BILLING, access)
            await repositories.get_or_create(tx, BILLING.model_copy(update={"installation_id": 7}))
            since.append(await tx.scalar(select(tables.repos.c.removed_at)))

    assert since[0] is not None
    assert since == [since[0]] * 3 + [None]
