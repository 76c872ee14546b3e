import asyncio

import pytest

from bot.domain.intent import Intent
from bot.learning.learned import Learned
from bot.policy.load import load_policy
from bot.review import pipeline
from bot.review.inputs import ReviewInput
from tests.support import sample
from tests.support.model.client import metered
from tests.support.repos import make_change


@pytest.fixture(autouse=True)
def quick_clients(quick_clients):
    """Every test here makes a client."""


@pytest.fixture
def review(model, tmp_path):
    """Runs the whole pipeline on a change to the sample project, and returns its Report."""

    def run(change=sample.CHANGE, base=None, config="", intent=None, checks=None, learned=None, **settings):
        change = make_change(tmp_path, sample.BASE | {".github/keeneye.yaml": config} | (base or {}), change)
        policy = load_policy(change.base, list(change.by_path))
        assert not policy.problems
        inputs = ReviewInput(
            change, change.base, policy, "main", intent or Intent(), checks, learned=learned or Learned()
        )
        return asyncio.run(reviewed(inputs, settings))

    async def reviewed(inputs, settings):
        async with metered(model, **settings) as meter:
            return await pipeline.review(inputs, meter)

    return run
