"""A reply on the wire: a message, sent as server-sent events."""

import json
import uuid

from tests.support.model.cache import tokens
from tests.support.model.request import spelled
from tests.support.model.rules import signature
from tests.support.server import HangUp


def compose(reply, body, input_usage):
    calls_a_tool = any(block["type"] == "tool_use" for block in reply.blocks)
    stop_reason = reply.stop_reason or ("tool_use" if calls_a_tool else "end_turn")
    thought = f"This turn will stop with {stop_reason}."
    content = [{"type": "thinking", "thinking": thought, "signature": signature(body, len(body["messages"]), thought)}]
    content += [block | {"id": _id("toolu")} if block["type"] == "tool_use" else block for block in reply.blocks]
    return {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "stop_details": {"type": "refusal", "category": reply.category} if stop_reason == "refusal" else None,
        "usage": input_usage | {"output_tokens": sum(tokens(spelled(block)) for block in content)} | reply.usage,
    }


def events(message, reply):
    usage = message["usage"]
    opening = message | {
        "content": [],
        "stop_reason": None,
        "stop_details": None,
        "usage": usage | {"output_tokens": 1},
    }
    yield _event("message_start", message=opening)
    yield _event("ping")
    for index, block in enumerate(message["content"]):
        empty, deltas = _split(block, cut=reply.cut and block is message["content"][-1])
        yield _event("content_block_start", index=index, content_block=empty)
        yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    match reply.breakdown:
        case None:
            ending = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
            yield _event("message_delta", delta=ending, usage={"output_tokens": usage["output_tokens"]})
            yield _event("message_stop")
        case "ends early":
            return
        case "disconnects":
            raise HangUp
        case error_type:
            yield _event("error", error={"type": error_type, "message": "The scripted model broke off."})


def _split(block, cut):
    """The block as it starts, and the deltas that fill it."""
    if block["type"] == "thinking":
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")]
        return block | {"thinking": "", "signature": ""}, deltas
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(block["text"], cut)]
    halves = _halves(block["input"] if isinstance(block["input"], str) else json.dumps(block["input"]), cut)
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]


def _halves(text, cut):
    middle = len(text) // 2
    return [text[:middle]] if cut else [text[:middle], text[middle:]]


def _event(name, **fields):
    return f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n".encode()


def _id(kind):
    return f"{kind}_{uuid.uuid4().hex[:24]}"
