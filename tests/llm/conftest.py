from contextlib import AsyncExitStack

import pytest

from bot.llm.conversation import Conversation, PromptPrefix, ToolResult
from bot.llm.model import Tier
from tests.support.model.client import metered

PREFIX = PromptPrefix(system="You review code.", change="The change.", batch="The diff.")


@pytest.fixture(autouse=True)
def quick_clients(quick_clients):
    """Every test here makes a client."""


@pytest.fixture
async def meter_with(model):
    """Makes a Meter for the scripted model, under the settings given."""
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(metered(model, **settings))


@pytest.fixture
async def meter(meter_with):
    return await meter_with()


@pytest.fixture
def ask():
    """Holds one conversation, and returns what the model reported. Every reading tool answers with `reads`."""

    def converse(meter, stage="find", tier=Tier.REVIEW, reading_turns=3, reads="1|x = 1"):
        conversation = Conversation(meter, stage, tier, "medium", PREFIX, lambda *_: ToolResult(reads), reading_turns)
        return conversation.ask("Your task.", "report_findings" if stage == "find" else "report_verdicts")

    return converse
