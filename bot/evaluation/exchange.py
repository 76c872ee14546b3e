"""One question with a typed answer, for the baselines and the judge, which must not share the pipeline's tools."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bot.llm.budget import Meter
from bot.llm.conversation import ANSWER_TOKENS, CACHED, ToolResult, finished_reply
from bot.llm.model import Json, ModelError, Request, Thinking, Tier
from bot.llm.prompts import say, tools
from bot.review.tools import ReadingTools, describe_invalid

A = TypeVar("A", bound=BaseModel)
READING_TURNS = 5
MAX_CORRECTIONS = 2


async def ask_for_form(
    meter: Meter,
    stage: str,
    prompt: str,
    tool: str,
    form: type[A],
    *,
    thinking: Thinking = "medium",
    reading_tools: ReadingTools | None = None,
    reading_turns: int = READING_TURNS,
    objection: Callable[[A], str | None] = lambda _: None,
) -> A:
    """Runs until the model calls `tool` with a valid `form` to which there is no `objection`."""
    reading = [each for each in tools() if reading_tools and not each["name"].startswith("report_")]
    offered = [*reading, {"name": tool, "input_schema": form.model_json_schema()}]
    reading_turns = reading_turns if reading_tools else 0
    # Without reading there is seldom a second turn, and writing to the cache costs more than plain input.
    messages: list[Json] = [
        {"role": "user", "content": [{"type": "text", "text": prompt} | (CACHED if reading_tools else {})]}
    ]
    for turn in range(1 + reading_turns + MAX_CORRECTIONS):
        reply = await finished_reply(meter, Request(stage, Tier.REVIEW, thinking, offered, [], messages, ANSWER_TOKENS))
        results = []
        for call in (block for block in reply.content if block["type"] == "tool_use"):
            if call["name"] == tool:
                result = _checked(call["input"], form, objection)
                if not isinstance(result, ToolResult):
                    return result
            elif reading_tools and turn < reading_turns:
                result = await asyncio.to_thread(reading_tools.answer, call["name"], call["input"])
            else:
                result = ToolResult(say("no_more_reading", tool), is_error=True)
            results.append(
                {"type": "tool_result", "tool_use_id": call["id"], "content": result.text, "is_error": result.is_error}
            )
        messages += [*reply.as_messages(), {"role": "user", "content": results or say("finish", tool)}]
    raise ModelError("The model did not answer in the form that it was asked for.")


def _checked(arguments: Json, form: type[A], objection: Callable[[A], str | None]) -> A | ToolResult:
    try:
        answer = form.model_validate(arguments)
    except ValidationError as error:
        return ToolResult(say("bad_arguments", describe_invalid(error)), is_error=True)
    problem = objection(answer)
    return ToolResult(say("bad_arguments", problem), is_error=True) if problem else answer
