import asyncio

import pytest

from bot.llm import claude
from bot.llm.claude import probe
from bot.llm.model import ModelError, Tier
from bot.settings import Settings
from tests.support.model import http_error, report
from tests.support.model.scripted import ORGANISATION
from tests.support.waiting import until

SONNET = "claude-sonnet-5-6"


def limited(wait):
    return http_error(429, "Slow down.", {"retry-after": wait})


async def test_rate_limits_use_up_no_attempts(model, meter, ask):
    model.on("find", *[limited("0")] * 5, *[http_error(529, headers={"retry-after": "0"})] * 3)
    assert await ask(meter)
    assert (len(model.requests), meter.usage(0).calls) == (9, 1)


async def test_requests_that_fit_one_at_a_time_all_get_through_and_only_the_first_in_line_retries(model, meter, ask):
    model.limit(SONNET, input_tokens=15, seconds=0.3)
    assert all(await asyncio.gather(*(ask(meter) for _ in range(6))))
    # Each is refused at most on arrival and on coming first. Left to themselves, they would need 6 + 5 + … + 1.
    assert len(model.requests) <= 1 + 5 * 3


async def test_requests_that_only_waited_behind_a_refused_one_go_side_by_side(model, meter, ask, monkeypatch, caplog):
    monkeypatch.setattr(claude, "REFUSAL_SECONDS", 600)
    model.on("find", limited("1"))
    slow = {stage: model.hold(stage) for stage in ("meta-review", "second-look")}
    asked = [asyncio.create_task(ask(meter))]
    await asyncio.to_thread(until, lambda: "Waiting up to" in caplog.text, "the refusal")
    asked += (asyncio.create_task(ask(meter, stage)) for stage in slow)
    for hold in slow.values():
        await asyncio.to_thread(hold.wait_until_reached)
    for hold in slow.values():
        hold.release()
    assert all(await asyncio.gather(*asked))
    assert [request.stage for request in model.requests[:2]] == ["find", "find"]


async def test_a_retry_that_stalls_lets_the_others_by(model, meter, ask, monkeypatch):
    monkeypatch.setattr(claude, "REFUSAL_SECONDS", 0.1)
    model.on("find", limited("0"))
    stall = model.hold("find")
    stalled = asyncio.create_task(ask(meter))
    await asyncio.to_thread(stall.wait_until_reached)
    assert await ask(meter, "second-look")
    stall.release()
    assert await stalled


async def test_a_retry_that_gave_way_and_is_then_refused_lines_up_again(model, meter, ask, monkeypatch, caplog):
    monkeypatch.setattr(claude, "REFUSAL_SECONDS", 0.1)
    model.on("find", limited("0"))
    late_refusal = model.hold("find", limited("0"))
    overtaken = asyncio.create_task(ask(meter))
    await asyncio.to_thread(late_refusal.wait_until_reached)
    model.on("second-look", limited("1"))
    ahead = asyncio.create_task(ask(meter, "second-look"))
    await asyncio.to_thread(until, lambda: caplog.text.count("Waiting up to") == 2, "the second refusal")
    monkeypatch.setattr(claude, "REFUSAL_SECONDS", 600)
    late_refusal.release()

    assert all(await asyncio.gather(overtaken, ahead))
    assert model.stages == ["find", "find", "second-look", "second-look", "find"]


async def test_neither_another_model_nor_a_cancelled_request_holds_one_up(model, meter, ask):
    model.on("find", limited("300"))
    waiting = asyncio.create_task(ask(meter))
    await asyncio.to_thread(model.wait_for, "find")
    assert await ask(meter, "meta-review", Tier.META)
    assert not waiting.done()
    waiting.cancel()
    await asyncio.wait([waiting])
    assert await ask(meter)


async def test_a_limit_that_lasts_is_an_outage_in_the_apis_words_for_all_who_wait(model, meter_with, ask):
    model.limit(SONNET, input_tokens=1, seconds=0.02)
    meter = await meter_with(rate_limit_seconds=1)
    for error in await asyncio.gather(*(ask(meter) for _ in range(3)), return_exceptions=True):
        assert f"rate limit for {SONNET}: This request would exceed" in str(error)
        assert (error.interruption, ORGANISATION in str(error)) == ("outage", False)


async def test_a_wait_beyond_the_bound_is_not_begun(model, meter, ask):
    model.on("find", limited("3600"))
    with pytest.raises(ModelError, match=r"rate limit .*Slow down"):
        await ask(meter)
    assert await ask(meter)


async def test_a_request_that_never_fits_lets_the_others_by(model, meter, ask, monkeypatch):
    monkeypatch.setattr(claude, "TURN_SECONDS", 0.1)
    model.always("find", limited("0"))
    too_large = asyncio.create_task(ask(meter))
    await asyncio.to_thread(model.wait_for, "find", 2)
    assert await ask(meter, "second-look")
    model.always("find", report())
    assert await too_large


async def test_the_probe_names_a_rate_limit(model):
    model.on("reply", limited("30"))
    settings = Settings(provider="anthropic", anthropic_api_key=model.api_key, anthropic_base_url=model.url)
    assert "rate limit" in await probe(settings)
    assert await probe(settings) is None
