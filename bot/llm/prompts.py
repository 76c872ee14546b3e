"""Renders the templates in `prompts/`, with filters that keep other people's text inside its place.

All text for the model is rendered here, so this is where credentials are masked.
"""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from bot.assets import asset
from bot.domain.text import well_formed
from bot.llm.model import Json
from bot.structure.secrets import mask

if TYPE_CHECKING:
    from jinja2 import Environment

_LINE_BREAKS = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_HIDDEN = re.compile(
    r"<!--(?s:.*?)(?:-->|\Z)"
    r"|^ {0,3}\[[^\]\n]*\]: *(?:#|<>) .*"  # the Markdown idiom `[//]: # (comment)`
    r"|[\U000e0000-\U000e007f]",  # tag characters spell ASCII that only a model can see
    re.M,
)


def render(template: str, /, **values: Any) -> str:
    return _sendable(_environment().get_template(f"{template}.md").render(values).strip())


def say(phrase: str, /, *values: Any) -> str:
    """Renders one of the short replies that tools give: a macro in `tool-results.md`."""
    return _sendable(str(getattr(_environment().get_template("tool-results.md").module, phrase)(*values)).strip())


@cache
def tools() -> list[Json]:
    """Returns the tools of a review. They are the same for every stage, since a change would lose the prompt cache."""
    listed: list[Json] = json.loads(asset("prompts/tools.json").read_text("utf-8"))
    return listed


def one_line(text: str) -> str:
    return _LINE_BREAKS.sub(" ", text)


def quoted(text: str, limit: int = 20_000) -> str:
    """Marks every line as quoted, so that none can pass for one of our headings."""
    shown = text.strip()
    if len(shown) > limit:
        shown = mask(shown)[:limit] + " […]"  # what is left of a secret that is cut would not be recognised
    return "\n".join(f"> {line}".rstrip() for line in _LINE_BREAKS.split(shown))


def visible(markdown: str) -> str:
    """Removes what GitHub hides from the people who read the Markdown."""
    return _HIDDEN.sub("", markdown)


def _sendable(text: str) -> str:
    return mask(well_formed(text))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # `--no-model` never needs it

    environment = Environment(
        loader=FileSystemLoader(asset("prompts")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"one_line": one_line, "quoted": quoted, "visible": visible}
    return environment
