"""The prompt cache and the count of input tokens."""

import hashlib
import math
from typing import NamedTuple

from tests.support.model.request import prefix_parts, spelled

SHORTEST_ENTRY = 512  # tokens
LOOK_BACK = 20  # how many blocks before a mark are tried for a hit


class Prefix(NamedTuple):
    key: str
    tokens: int
    marked: bool


def tokens(text):
    return math.ceil(len(text) / 4)


class PromptCache:
    def __init__(self):
        self._keys = set()

    def charge(self, body):
        """Reads and writes the cache for a request whose answer starts now, and returns its input counters."""
        prefixes = list(_prefixes(body))
        if body.get("cache_control"):  # at the top level, it marks the last block
            prefixes[-1] = prefixes[-1]._replace(marked=True)
        marks = [index for index, prefix in enumerate(prefixes) if prefix.marked and prefix.tokens >= SHORTEST_ENTRY]
        tried = [prefix for mark in marks for prefix in prefixes[max(0, mark - LOOK_BACK) : mark + 1]]
        read = max((prefix.tokens for prefix in tried if prefix.key in self._keys), default=0)
        cached = prefixes[marks[-1]].tokens if marks else 0
        self._keys.update(prefixes[mark].key for mark in marks)
        return {
            "input_tokens": prefixes[-1].tokens - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }


def _prefixes(body):
    digest, total = hashlib.sha256(body["model"].encode()), 0
    settings = [body.get(name) for name in ("tool_choice", "output_config", "thinking")]
    for place, block in prefix_parts(body):
        text = spelled(block)
        # Changing a setting loses the cached messages, but not the tools and system prompt before them.
        digest.update(ascii([place, text, place not in ("tools", "system") and settings]).encode())
        total += tokens(text)
        yield Prefix(digest.hexdigest(), total, bool(block.get("cache_control")))
