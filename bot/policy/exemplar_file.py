"""Reads `review-exemplars.yaml`, and the built-in exemplars."""

from functools import cache

from bot.assets import asset
from bot.policy.entry_file import EntryFile, ParsedEntries
from bot.policy.exemplars import Exemplar
from bot.policy.places import EXEMPLARS_PATH

EXEMPLAR_FILE = EntryFile(Exemplar, top_key="exemplars", noun="exemplar", lists=("paths",), verbatim=("diff",))


def parse_exemplars(content: bytes, path: str = EXEMPLARS_PATH) -> ParsedEntries[Exemplar]:
    return EXEMPLAR_FILE.parse(content, path)


@cache
def builtin_exemplars() -> tuple[Exemplar, ...]:
    return EXEMPLAR_FILE.builtin(asset(f"exemplars/{EXEMPLARS_PATH}"))
