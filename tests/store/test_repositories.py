"""What is remembered of a repository, on both databases."""

import asyncio

import pytest

from bot.domain.tasks import Access, Repository
from bot.policy.config_file import parse_config
from bot.store import repositories

BILLING = Repository(github_id=2**40, name="acme/billing", installation_id=2**41)


async def remember(db, ref, job_id=1):
    async with db.write() as tx:
        return await repositories.remember(tx, ref, job_id)


async def test_first_jobs_that_start_together_agree_on_one_repository(db):
    known = await asyncio.gather(*(remember(db, BILLING, job_id) for job_id in range(1, 6)))

    assert len({repository.id for repository in known}) == 1


@pytest.mark.parametrize("covers", ["[]", "auto", "{lint: ['*.py'], tests: yes}"])
async def test_a_config_comes_back_as_it_was_kept(db, covers):
    text = f"fail_on: minor\nignore: ['*.lock']\nskip_authors: []\nstructure: {{lines: 9}}\nci: {{covers: {covers}}}"
    parsed = parse_config(text.encode())
    known = await remember(db, BILLING)
    async with db.write() as tx:
        await repositories.keep_config(tx, known.id, parsed.config)

    assert parsed.ok
    assert (await remember(db, BILLING)).last_good_config == parsed.config


async def test_a_late_webhook_does_not_undo_an_uninstall_but_a_new_installation_does(db):
    await remember(db, BILLING)
    async with db.write() as tx:
        await repositories.set_access(tx, BILLING.installation_id, None, Access.REMOVED)

    assert (await remember(db, BILLING, job_id=2)).removed
    assert not (await remember(db, BILLING.model_copy(update={"installation_id": 7}), job_id=3)).removed
