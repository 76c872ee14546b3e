"""Reads `review-knowledge.yaml`, and the built-in entries."""

from functools import cache

from bot.assets import asset
from bot.policy.entry_file import EntryFile, ParsedEntries
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.places import KNOWLEDGE_PATH

KNOWLEDGE_FILE = EntryFile(KnowledgeEntry, top_key="knowledge", noun="entry", lists=("languages", "keywords"))


def parse_knowledge(content: bytes, path: str = KNOWLEDGE_PATH) -> ParsedEntries[KnowledgeEntry]:
    return KNOWLEDGE_FILE.parse(content, path)


@cache
def builtin_knowledge() -> tuple[KnowledgeEntry, ...]:
    files = sorted(asset("exemplars/knowledge").glob("*.yaml"))
    return tuple(entry for file in files for entry in KNOWLEDGE_FILE.builtin(file))
