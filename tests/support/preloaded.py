"""Importing this does, once in the fork server, the work that every `keeneye` process would repeat."""

import asyncio
import gc
import os
import pkgutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

import bot
import workers
from bot.llm.conversation import Conversation, PromptPrefix, ToolResult
from bot.llm.model import Tier
from bot.llm.prompts import _environment
from bot.network import trusted_certificates
from bot.policy.exemplars import builtin_exemplars
from bot.structure.secrets import mask
from tests.support.cli import RULE_CACHE
from tests.support.credentials import made_up
from tests.support.model import ScriptedModel
from tests.support.model.client import metered
from tests.support.schema import migrated_sqlite
from tests.support.server import Server

LIBRARIES = (
    "alembic.command",
    "anthropic",
    "aiosqlite",
    "asyncpg",
    "httpcore",
    "httpcore2",
    "anyio._backends._asyncio",
)


def build_validators(base):
    for each in base.__subclasses__():
        if each.__module__.startswith(("bot.", "workers.")):
            each.model_rebuild()
        build_validators(each)


async def hold_a_conversation():
    """Makes the SDK build the types of an answer, which it does on first use."""
    with Server() as server:
        async with metered(ScriptedModel(server)) as meter:
            prefix = PromptPrefix(system="You review code.", change="The change.", batch="The diff.")
            conversation = Conversation(meter, "find", Tier.REVIEW, "medium", prefix, lambda *_: ToolResult(""), 1)
            await conversation.ask("Your task.", "report_findings")
    trusted_certificates.cache_clear()  # each child has variables of its own


gc.set_threshold(50_000)  # a test's process is short-lived, and need not look for garbage often
import_module("pytest")  # a forked child imports its parent's main module
for library in LIBRARIES:
    import_module(library)
for package in (bot, workers):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)

os.environ["KF_RULE_CACHE_DIR"] = str(RULE_CACHE)
mask(made_up("github").secret)  # which loads the secret detector's rules
builtin_exemplars()
for template in (templates := _environment()).list_templates(["md"]):
    templates.get_template(template)
build_validators(BaseModel)
asyncio.run(hold_a_conversation())
with TemporaryDirectory() as folder:
    migrated_sqlite(Path(folder, "keeneye.db"))  # which loads the migrations and SQLAlchemy's dialect
gc.freeze()  # or each child's collections would copy every page
