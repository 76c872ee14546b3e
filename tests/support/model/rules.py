"""The requests that the Messages API answers with 400."""

import hashlib

from bot.domain.finding import Stage
from tests.support.model.request import blocks, prefix_parts, spelled

NEVER_SENT = (Stage.GROUND, Stage.THRESHOLD, Stage.REPEATS, Stage.LEARNING)
STAGES = (*(stage.value for stage in Stage if stage not in NEVER_SENT), "listen", "reply", "judge", "lessons")
MAX_OUTPUT_TOKENS = 128_000
MAX_CACHE_MARKS = 4
NOT_IN_STRICT_SCHEMAS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems", "oneOf"),
}


def violations(stage, body):
    if stage not in STAGES:  # Keeneye's own promise, not the API's rule
        yield f"X-Keeneye-Stage is {stage!r}, not one of {', '.join(STAGES)}"
    if not body.get("model") or not body.get("messages"):
        yield "model and messages are required"
        return
    for rule in (_parameters, _schemas, _turns, _tool_pairs, _thinking):
        yield from rule(body)


def signature(body, turn, thought):
    """Binds the thinking in message number `turn` to the model, tools, system prompt and every earlier message."""
    earlier = prefix_parts(body | {"messages": body["messages"][:turn]})
    bound = [body["model"], thought, [(place, spelled(block)) for place, block in earlier]]
    return hashlib.sha256(ascii(bound).encode()).hexdigest()


def _parameters(body):
    if not 0 < body.get("max_tokens", 0) <= MAX_OUTPUT_TOKENS:
        yield f"max_tokens must be from 1 to {MAX_OUTPUT_TOKENS}"
    yield from (f"{name} is not supported" for name in ("temperature", "top_p", "top_k") if name in body)
    if body.get("thinking", {}).get("type", "adaptive") != "adaptive":
        yield "thinking can be neither disabled nor given a budget"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice cannot force a tool"
    marks = sum(bool(part.get("cache_control")) for part in [body, *(block for _, block in prefix_parts(body))])
    if marks > MAX_CACHE_MARKS:
        yield f"at most {MAX_CACHE_MARKS} blocks may have cache_control; found {marks}"


def _schemas(body):
    for tool in body.get("tools", []):
        if tool.get("strict"):
            yield from (f"strict tool {tool['name']}: {fault}" for fault in _strict_faults(tool["input_schema"]))


def _strict_faults(schema):
    yield from (f"{keyword} is not supported" for keyword in NOT_IN_STRICT_SCHEMAS & schema.keys())
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "every object needs additionalProperties: false"
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    for part in [*inner, schema.get("items")]:
        if part:
            yield from _strict_faults(part)


def _turns(body):
    messages = body["messages"]
    if messages[0]["role"] != "user":
        yield "the first message must be the user's"
    if messages[-1]["role"] != "user" and not _is_paused(messages[-1]):
        yield "prefill is not supported: the last message must be the user's"
    yield from (f"messages.{turn} is empty" for turn, message in enumerate(messages) if not message["content"])
    if any(block.get("type") == "text" and not block["text"].strip() for _, block in prefix_parts(body)):
        yield "a text block must hold more than white space"


def _is_paused(message):
    """A turn that stopped with `pause_turn` is sent back as it is, to be continued."""
    return any("pause_turn" in block.get("thinking", "") for block in blocks(message["content"]))


def _tool_pairs(body):
    asked = []
    for turn, message in enumerate(body["messages"]):
        content = blocks(message["content"])
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        if sorted(answered) != sorted(asked):
            yield f"messages.{turn} has tool_result blocks for {answered}, but the turn before called {asked}"
        if any(block["type"] != "tool_result" for block in content[: len(answered)]):
            yield f"messages.{turn}: tool_result blocks must come first"
        asked = [block["id"] for block in content if block["type"] == "tool_use"]


def _thinking(body):
    for turn, message in enumerate(body["messages"]):
        if message["role"] != "assistant" or not message["content"]:
            continue
        if blocks(message["content"])[-1]["type"] == "thinking" and not _is_paused(message):
            yield f"messages.{turn} cannot end in a thinking block"
        first = blocks(message["content"])[0]
        if first["type"] != "thinking":
            yield f"messages.{turn} must start with the thinking block that it came with"
        elif first.get("signature") != signature(body, turn, first["thinking"]):
            yield f"messages.{turn}: its thinking, the tools, the system prompt or an earlier message was changed"
