"""The one request in which a model writes lessons or applies them."""

import json
import logging
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bot.assets import asset
from bot.llm.conversation import finished_reply
from bot.llm.meter import Meter
from bot.llm.model import Json, ModelError, Request, Tier
from bot.llm.prompts import render

log = logging.getLogger(__name__)

STAGE = "lessons"
ANSWER_TOKENS = 16_000
_Item = TypeVar("_Item", bound=BaseModel)


async def ask(meter: Meter, tier: Tier, task: str, form: type[_Item], **data: Any) -> list[_Item] | None:
    """Returns the well-formed items of the answer, or None for no decision: a failed request, or prose.

    `task` names the instructions, the template of the data and the tool, all in `prompts/lessons/`.
    """
    tool = _tools()[task]
    [field] = tool["input_schema"]["required"]
    system = [{"type": "text", "text": render(f"lessons/{task}")}]
    messages = [{"role": "user", "content": render(f"lessons/{task}-data", **data)}]
    try:
        reply = await finished_reply(meter, Request(STAGE, tier, "medium", [tool], system, messages, ANSWER_TOKENS))
    except ModelError as error:
        log.warning("No decision on lessons. %s", error)
        return None
    calls = [block["input"] for block in reply.content if block["type"] == "tool_use" and block["name"] == tool["name"]]
    lists = [call[field] for call in calls if isinstance(call.get(field), list)]
    return [item for items in lists for raw in items if (item := _read(raw, form))] if lists else None


def _read(raw: object, form: type[_Item]) -> _Item | None:
    try:
        return form.model_validate(raw)
    except ValidationError:
        return None


@cache
def _tools() -> dict[str, Json]:
    by_task: dict[str, Json] = json.loads(asset("prompts/lessons/tools.json").read_text("utf-8"))
    return by_task
