"""Keeneye's own client, aimed at the scripted model, for tests that need no process of their own."""

import os
from contextlib import asynccontextmanager
from unittest.mock import patch

from bot.llm.budget import Meter
from bot.llm.claude import Claude
from bot.settings import Settings


@asynccontextmanager
async def metered(model, **settings):
    """A Meter under these settings, whatever the variables of whoever runs the tests."""
    with patch.dict(os.environ, model.env, clear=True):
        settings = Settings(**settings)
    async with Claude(settings) as claude:
        yield Meter(claude, settings.max_dollars_per_review, settings.model_prices)
