"""One request to the model, as a test wants to read it."""

import itertools
import json
import re
import time
from dataclasses import dataclass, field


@dataclass
class ModelRequest:
    stage: str
    body: dict = field(repr=False)
    usage: dict = field(default_factory=dict)
    """The tokens that the answer counted; empty if it was an HTTP error."""
    arrived: float = field(default_factory=time.monotonic, repr=False)

    @property
    def model(self):
        return self.body["model"]

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def system(self):
        return _text(self.body.get("system"))

    @property
    def prompt(self):
        """The text of the user's turns, tool results included."""
        return "\n".join(_text(message["content"]) for message in self.body["messages"] if message["role"] == "user")

    @property
    def text(self):
        """All that the model was told."""
        return f"{self.system}\n{self.prompt}"

    @property
    def tool_results(self):
        """The text of each result in the last turn, errors included."""
        return [_text(result.get("content")) for result in self._last_results]

    @property
    def tool_errors(self):
        return [_text(result.get("content")) for result in self._last_results if result.get("is_error")]

    @property
    def finding_ids(self):
        """F1, F2... as far as the prompt counts."""
        named = set(re.findall(r"\bF\d+\b", self.prompt))
        return list(itertools.takewhile(named.__contains__, (f"F{number}" for number in itertools.count(1))))

    @property
    def _last_results(self):
        return [block for block in blocks(self.body["messages"][-1]["content"]) if block["type"] == "tool_result"]


def blocks(content):
    """The API takes a string as short for one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def prefix_parts(body):
    """(place, block) for all that the model reads, in the order in which the cache matches it."""
    parts = [("tools", tool) for tool in body.get("tools", [])]
    parts += [("system", block) for block in blocks(body.get("system"))]
    return parts + [(message["role"], block) for message in body["messages"] for block in blocks(message["content"])]


def spelled(block):
    """A block's content as one string, the same wherever the cache marks are and however it was abbreviated."""
    return json.dumps(_essence(block), sort_keys=True, ensure_ascii=False)


def _essence(block):
    kept = {key: value for key, value in block.items() if key != "cache_control" and value is not None}
    if kept.get("type") == "tool_result":
        kept["content"] = [_essence(inner) for inner in blocks(kept.get("content"))]
    return kept


def _text(content):
    return "\n".join(block.get("text") or _text(block.get("content")) for block in blocks(content))
