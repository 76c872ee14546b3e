import asyncio

import pytest

from bot.llm.model import AccountError, ModelError, Tier
from tests.support.model import USUAL, disconnects, ends_early, finding, http_error, report, stream_error
from tests.support.model.scripted import NO_CREDIT

AT_ONCE = {"retry-after": "0"}


@pytest.mark.parametrize("statuses", [(408, 409, 429), (500, 503, 529)])
async def test_a_passing_error_is_retried(model, meter, ask, statuses):
    model.on("find", *(http_error(status, headers=AT_ONCE) for status in statuses), USUAL)
    assert await ask(meter)
    assert (len(model.requests), meter.usage(0).calls) == (4, 1)


async def test_a_retry_waits_as_long_as_it_is_told(model, meter, ask):
    model.on("find", http_error(429, headers={"retry-after": "1.1"}), USUAL)
    await ask(meter)
    assert model.requests[1].arrived - model.requests[0].arrived >= 1.1


@pytest.mark.parametrize(("wait", "requests"), [("0", 4), ("3600", 1)])
async def test_an_error_that_lasts_is_an_outage(model, meter, ask, wait, requests):
    model.always("find", http_error(529, headers={"retry-after": wait}))
    with pytest.raises(ModelError, match=r"not answering \(HTTP 529\)") as raised:
        await ask(meter)
    assert (len(model.requests), raised.value.interruption) == (requests, "outage")


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "Retention is too short"),
        (401, "ANTHROPIC_API_KEY"),
        (403, "Retention is too short"),
        (404, "claude-sonnet-5-6. Check KEENEYE_REVIEW_MODEL"),
        (413, "413"),
        (422, "422"),
    ],
)
async def test_any_other_refusal_is_explained_and_not_retried(model, meter, ask, status, said):
    model.always("find", http_error(status, "Retention is too short.", AT_ONCE))
    with pytest.raises(ModelError, match=said) as raised:
        await ask(meter)
    assert (len(model.requests), raised.value.interruption) == (1, None)


async def test_a_spend_limit_is_no_rate_limit_and_no_outage(model, meter, ask):
    model.always("find", http_error(429, "Access resumes on 1 May.", code="enforced_spend_limit_reached"))
    with pytest.raises(ModelError, match="spend limit: Access resumes on 1 May") as raised:
        await ask(meter)
    assert (len(model.requests), raised.value.general, raised.value.interruption) == (1, True, None)


async def test_a_refusal_in_an_open_stream_is_not_paid_for_again(model, meter, ask):
    model.always("find", stream_error("invalid_request_error"))
    with pytest.raises(ModelError, match=r"refused the request \(400\): The scripted model broke off") as raised:
        await ask(meter)
    assert (len(model.requests), raised.value.interruption) == (1, None)


async def test_a_retired_small_model_names_its_own_variable(model, meter_with, ask):
    model.always("meta-review", http_error(404))
    with pytest.raises(ModelError, match=r"old-haiku\. Check KEENEYE_META_MODEL"):
        await ask(await meter_with(meta_model="old-haiku"), "meta-review", Tier.META)


async def test_an_error_that_echoes_the_key_is_redacted(model, meter, ask):
    model.always("find", http_error(400, f"Bad header {model.api_key}"))
    with pytest.raises(ModelError, match=r"Bad header \[redacted\]"):
        await ask(meter)


async def test_an_answer_that_breaks_off_is_dropped_and_asked_for_again_but_paid_for(model, meter, ask):
    partial = report(finding(message="word " * 4000))
    model.on("find", stream_error(partial=partial), disconnects(partial), ends_early(partial))
    answers = await asyncio.gather(*(ask(meter) for _ in range(3)))
    assert [answer[0]["findings"] for answer in answers] == [[], [], []]
    usage = meter.usage(0)
    assert usage.calls == len(model.requests) == 6
    assert usage.tokens.output >= sum(request.usage["output_tokens"] for request in model.requests)


async def test_a_model_that_never_answers_is_an_outage(model, meter, meter_with, ask):
    await ask(meter)  # the first request of a process spends its time on imports
    model.hold("find")
    impatient = await meter_with(model_timeout_seconds=1)
    with pytest.raises(ModelError, match="within 1 seconds") as raised:
        await ask(impatient)
    assert raised.value.interruption == "outage"
    model.wait_for("find", 2)


async def test_a_key_that_spans_workspaces_works_once_one_of_them_is_named(model, meter_with, ask):
    model.workspaces = ("wrkspc_shop", "wrkspc_lab")
    for named in (None, " ", "wrkspc_other"):
        with pytest.raises(ModelError, match="Set ANTHROPIC_WORKSPACE_ID") as raised:
            await ask(await meter_with(anthropic_workspace_id=named))
        assert raised.value.general
    assert await ask(await meter_with(anthropic_workspace_id="wrkspc_shop\n"))


@pytest.mark.parametrize(
    ("error", "tier", "halts"),
    [
        (http_error(400, NO_CREDIT), Tier.REVIEW, True),
        (http_error(400, "You have reached your specified workspace API usage limits."), Tier.REVIEW, True),
        (http_error(401), Tier.FALLBACK, True),
        (http_error(402), Tier.REVIEW, True),
        (http_error(403), Tier.REVIEW, True),
        (http_error(404), Tier.REVIEW, True),
        (http_error(404), Tier.FALLBACK, False),
        (http_error(400, "prompt is too long"), Tier.REVIEW, False),
    ],
)
async def test_what_only_the_operator_can_mend_is_told_from_a_bad_request(model, meter_with, ask, error, tier, halts):
    model.on("find", error)
    with pytest.raises(ModelError) as raised:
        await ask(await meter_with(fallback_model="claude-opus-4-8"), tier=tier)
    assert isinstance(raised.value, AccountError) == halts
