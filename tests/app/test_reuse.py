"""What a review stores of a patch, for the next one. tests/review/test_incremental.py has what is then read again."""

import pytest
from sqlalchemy import select, update

from bot.store.tables import rounds
from tests.review.test_incremental import CART, CODE, NEW_TOTAL, PAYS, TAX, TILL


@pytest.fixture
async def pull(worker, repo):
    repo.commit({CART: CODE})
    pull = repo.open_pull(TILL | TAX)
    await worker.attempt("review")
    return pull


@pytest.fixture
def force_push(worker, pull, model):
    """Reviews a force push, and returns what the finder was shown."""

    async def force_push(files):
        model.requests.clear()
        pull.force_push(files)
        await worker.attempt("review")
        assert pull.check.conclusion == "success"
        return "".join(asked.text for asked in model.asked("find"))

    return force_push


async def test_a_rebase_onto_a_changed_definition_is_read_once_though_the_old_head_is_gone(worker, repo, force_push):
    async with worker.db.write() as tx:
        await tx.execute(update(rounds).values(head="0" * 39 + "1"))
    repo.commit(NEW_TOTAL)
    shown = await force_push(TILL | TAX)

    assert PAYS in shown
    assert "- shop/till.py uses total in shop/cart.py, which has changed" in shown
    assert "VAT = 19" not in shown
    repo.commit({"NEWS.md": "Released.\n"})
    assert not await force_push(TILL | TAX)


async def test_a_patch_stored_without_its_uses_holds_until_the_base_moves(worker, repo, force_push):
    async def forget_uses():
        async with worker.db.write() as tx:
            patches = await tx.scalar(select(rounds.c.patches).order_by(rounds.c.id.desc()))
            del patches["shop/till.py"]["uses"]
            await tx.execute(update(rounds).values(patches=patches))

    files = TILL | TAX | {"fee.py": "FEE = 2\n"}
    await forget_uses()
    shown = await force_push(files)
    assert ("FEE = 2" in shown, PAYS in shown) == (True, False)

    await forget_uses()
    repo.commit(NEW_TOTAL)
    assert PAYS in await force_push(files)
