"""Importing this does, once in the fork server, the work that every `keeneye` process would repeat."""

import gc
import os
import pkgutil
from importlib import import_module

import bot
import workers
from bot.llm.prompts import _environment
from bot.policy.exemplars import builtin_exemplars
from bot.structure.secrets import mask
from tests.support.cli import RULE_CACHE
from tests.support.credentials import made_up

LIBRARIES = (
    "alembic.command",
    "anthropic",
    "aiosqlite",
    "asyncpg",
    "httpcore",
    "httpcore2",
    "anyio._backends._asyncio",
)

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
gc.freeze()  # or each child's collections would copy every page
