import pytest

from bot.llm.model import ModelError
from tests.support.model import USUAL, Reply, call, call_with_json, finding, report, say, stopped

CLEAN = [{"summary": "Adds instalment plans.", "findings": []}]
READ = call("read_file", path="a.py")


async def test_a_request_streams_names_its_stage_and_sets_its_effort(model, meter, ask):
    assert await ask(meter) == CLEAN
    [request] = model.requests
    assert (request.stage, request.model, request.body["stream"]) == ("find", "claude-sonnet-5-6", True)
    assert request.body["output_config"] == {"effort": "medium"}


async def test_each_turn_reads_the_one_before_it_from_the_cache(model, meter, ask):
    model.on("find", say(" \n") + READ, say("Two more.") + READ + READ, READ, READ)
    assert await ask(meter, reading_turns=9) == CLEAN
    assert [len(request.tool_results) for request in model.requests] == [0, 1, 2, 1, 1]
    usages = [request.usage for request in model.requests]
    sent = [usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"] for usage in usages]
    assert [usage["cache_read_input_tokens"] for usage in usages] == [0, *sent[:-1]]


@pytest.mark.parametrize(
    "reply",
    [say("Looks good to me."), say(" "), Reply(), say("Odd \ud83d \0")],
    ids=["prose", "blank", "only thinking", "broken Unicode"],
)
async def test_a_model_that_ends_without_a_report_is_reminded(model, meter, ask, reply):
    model.on("find", reply, USUAL)
    assert await ask(meter) == CLEAN
    assert "Only a call to `report_findings`" in model.requests[1].prompt


async def test_prose_is_never_taken_for_a_clean_review(model, meter, ask):
    model.always("find", "No findings.")
    with pytest.raises(ModelError, match="did not report"):
        await ask(meter)
    assert len(model.requests) == 3


async def test_a_model_that_keeps_reading_is_told_to_stop_and_then_given_up_on(model, meter, ask):
    model.always("find", READ)
    with pytest.raises(ModelError, match="did not report"):
        await ask(meter, reading_turns=2)
    assert [bool(request.tool_errors) for request in model.requests] == [False, False, False, True, True]


async def test_one_turn_cannot_read_without_limit(model, meter, ask):
    model.on("find", sum([READ] * 29, READ), USUAL)
    assert await ask(meter, reads="x" * 40_000) == CLEAN
    assert (len(model.requests[1].tool_results), len(model.requests[1].tool_errors)) == (30, 20)


FIXABLE = pytest.mark.parametrize(
    ("reply", "cause"),
    [
        pytest.param(stopped("max_tokens", report(finding())), "cut off", id="cut in its JSON"),
        pytest.param(stopped("max_tokens"), "cut off", id="cut while thinking"),
        pytest.param(stopped("schema_enforcement_failed", READ), "malformed", id="off its schema"),
        pytest.param(call_with_json("report_findings", '{"findings": oops}'), "malformed", id="not JSON"),
        pytest.param(call_with_json("report_findings", "[1, 2]"), "malformed", id="not an object"),
    ],
)


@FIXABLE
async def test_a_spoilt_answer_is_asked_for_once_more_with_more_room(model, meter, ask, reply, cause):
    model.on("find", reply, USUAL, reply, reply)
    assert await ask(meter) == CLEAN
    first, second = (request.body for request in model.requests)
    assert (second["max_tokens"] > first["max_tokens"], second["messages"]) == (True, first["messages"])

    with pytest.raises(ModelError, match=cause) as raised:
        await ask(meter)
    assert (len(model.requests), raised.value.general) == (4, False)


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("refusal", "declined"),
        ("model_context_window_exceeded", "context window"),
        ("pause_turn", "pause_turn"),
        ("stop_sequence", "stop_sequence"),
        ("something_new", "something_new"),
    ],
)
async def test_no_other_stop_is_an_answer_even_after_a_whole_report(model, meter, ask, reason, said):
    model.on("find", stopped(reason, report() + say("And")))
    with pytest.raises(ModelError, match=said):
        await ask(meter)
    assert len(model.requests) == 1
