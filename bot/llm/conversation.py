"""The tool loop. A conversation only ever grows, since the API refuses one whose earlier turns were edited."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from bot.llm.budget import Meter
from bot.llm.model import CUT_OFF, MALFORMED, REFUSAL, Json, ModelError, RefusalError, Reply, Request, Thinking, Tier
from bot.llm.prompts import say, tools

ANSWER_TOKENS = 32_000
SECOND_TRY_TOKENS = 64_000
MAX_REMINDERS = 2
MAX_CHARACTERS_READ = 400_000  # one turn may hold any number of calls
STOP_MESSAGES = {
    CUT_OFF: "The model's answer was cut off, also with more room.",
    MALFORMED: "The model's answer was malformed, twice.",
    "model_context_window_exceeded": "The conversation outgrew the model's context window.",
}
CACHED = {"cache_control": {"type": "ephemeral"}}

T = TypeVar("T")


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class PromptPrefix:
    """What several conversations begin with. Each part is cached, from the most shared to the least."""

    system: str
    change: str
    batch: str


@dataclass
class Conversation:
    meter: Meter
    stage: str
    tier: Tier
    thinking: Thinking
    prefix: PromptPrefix
    read: Callable[[str, Json], ToolResult]
    """Answers a reading tool. It may block."""
    reading_turns: int
    shares: tuple[float, float] = (1, 1)
    """How much of the spending cap may be in use for it to begin, and to go on."""
    falls_back: bool = True
    """Whether `ask` and `chat` begin again on the fallback model after a refusal."""
    started: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once its prefix can be read from the cache."""
    _messages: list[Json] = field(default_factory=list)
    _characters_read: int = 0

    async def ask(self, task: str, report_tool: str) -> list[Json]:
        """Runs until the model calls `report_tool`, and returns the input of each such call."""
        return await self._with_fallback(lambda each: each._until_reported(self._opening(task), report_tool))

    async def chat(self, task: str, report_tool: str) -> tuple[str, list[Json]]:
        """Runs until the model answers in plain text or calls `report_tool`. Returns the text and each call's input."""
        return await self._with_fallback(lambda each: each._until_answered(self._opening(task), report_tool))

    async def follow_up(self, response: ToolResult, report_tool: str) -> list[Json]:
        """Answers the last report with an objection or a further task, and runs until the next."""
        calls = _calls(self._messages[-1]["content"])
        return await self._until_reported(await self._results(calls, report_tool, response), report_tool)

    async def _with_fallback(self, converse: Callable[[Self], Awaitable[T]]) -> T:
        """Runs `converse`, and after a refusal again on the fallback model.

        The fallback model starts afresh, since thinking is bound to the model that did it.
        """
        afresh = replace(self, tier=Tier.FALLBACK, _messages=[])
        try:
            return await converse(self)
        except RefusalError:
            if not (self.falls_back and self.meter.has_fallback) or self.tier is Tier.FALLBACK:
                raise
        return await converse(afresh)

    async def _until_answered(self, content: list[Json], report_tool: str) -> tuple[str, list[Json]]:
        for _ in range(self.reading_turns + MAX_REMINDERS):
            said = (await self._turn(content)).content
            calls, text = _calls(said), "".join(block["text"] for block in said if block["type"] == "text").strip()
            if (reports := [call["input"] for call in calls if call["name"] == report_tool]) or (text and not calls):
                return text, reports
            if not calls:
                break
            content = await self._results(calls, report_tool="")
        raise ModelError("The model gave no answer.")

    def _opening(self, task: str) -> list[Json]:
        return [_text(self.prefix.change) | CACHED, _text(self.prefix.batch) | CACHED, _text(task)]

    async def _until_reported(self, content: list[Json], report_tool: str) -> list[Json]:
        reminders = 0
        while reminders <= MAX_REMINDERS:
            calls = _calls((await self._turn(content)).content)
            if reports := [call["input"] for call in calls if call["name"] == report_tool]:
                return reports
            reminders += not calls or self.reading_turns == 0
            content = await self._results(calls, report_tool) if calls else [_text(say("finish", report_tool))]
        raise ModelError("The model did not report its result in the form that it was asked for.")

    async def _results(self, calls: Sequence[Json], report_tool: str, response: ToolResult | None = None) -> list[Json]:
        may_read = self.reading_turns > 0
        self.reading_turns -= may_read and any(call["name"] != report_tool for call in calls)

        def answer(call: Json) -> Json:
            if response and call["name"] == report_tool:
                result = response
            elif may_read and self._characters_read < MAX_CHARACTERS_READ:
                result = self.read(call["name"], call["input"])
                self._characters_read += len(result.text)
            else:
                result = ToolResult(say("no_more_reading", report_tool), is_error=True)
            return {"type": "tool_result", "tool_use_id": call["id"], "content": result.text} | (
                {"is_error": True} if result.is_error else {}
            )

        return await asyncio.to_thread(lambda: [answer(call) for call in calls])

    async def _turn(self, content: list[Json]) -> Reply:
        share = self.shares[bool(self._messages)]
        messages = [*self._messages, {"role": "user", "content": [*content[:-1], content[-1] | CACHED]}]
        system = [_text(self.prefix.system) | CACHED]
        request = Request(self.stage, self.tier, self.thinking, tools(), system, messages, ANSWER_TOKENS)
        reply = await finished_reply(self.meter, request, share, self.started.set)
        self._messages += [{"role": "user", "content": content}, *reply.as_messages()]
        return reply


async def ask_once(
    meter: Meter, stage: str, tier: Tier, thinking: Thinking, *, system: str, prompt: str, tool: Json, max_tokens: int
) -> list[Json]:
    """Asks one question with one tool and nothing to read, and returns the input of each call of that tool."""
    request = Request(stage, tier, thinking, [tool], [_text(system)], [{"role": "user", "content": prompt}], max_tokens)
    reply = await finished_reply(meter, request)
    return [call["input"] for call in _calls(reply.content) if call["name"] == tool["name"]]


async def finished_reply(
    meter: Meter, request: Request, share: float = 1, on_start: Callable[[], None] = lambda: None
) -> Reply:
    """Sends a request, and raises ModelError unless the model finished its answer.

    One that is cut off or malformed gets a second try, with more room.
    """
    reply = await meter.send(request, share, on_start)
    if reply.stop_reason in (CUT_OFF, MALFORMED):
        reply = await meter.send(replace(request, max_tokens=SECOND_TRY_TOKENS), share, on_start)
    if reply.stop_reason == REFUSAL:
        raise RefusalError(reply.refusal_category, request.tier)
    if reply.stop_reason not in ("end_turn", "tool_use"):
        raise ModelError(STOP_MESSAGES.get(reply.stop_reason, f"The model stopped early ({reply.stop_reason})."))
    return reply


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _calls(content: Sequence[Json]) -> list[Json]:
    return [block for block in content if block["type"] == "tool_use"]
