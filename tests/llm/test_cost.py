import asyncio

import pytest

from bot.domain.report import TokenCounts
from bot.llm.budget import cost_in_dollars
from bot.llm.model import ModelError, Tier
from bot.settings import Price
from tests.support.model import report, stopped, verdicts

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("claude-sonnet-5-6", (2, 2.5, 0.1, 10)),
        ("global.anthropic.claude-sonnet-5-6", (2, 2.5, 0.1, 10)),
        ("claude-opus-5-6", (4, 5, 0.2, 20)),
        ("claude-haiku-5-5", (0.1, 0.125, 0.01, 0.5)),
        ("claude-fable-5-1", (10, 12.5, 0.25, 50)),
        ("claude-mythos-5", (10, 12.5, 1, 50)),
        ("claude-opus-5", (5, 6.25, 0.5, 25)),
        ("claude-opus-4-8", (5, 6.25, 0.5, 25)),
        ("claude-sonnet-5", (2, 2.5, 0.2, 10)),
        ("claude-sonnet-4-6", (3, 3.75, 0.3, 15)),
        ("unheard-of", (4, 5, 0.2, 20)),
        ("ours", (1, 2, 3, 4)),
    ],
)
def test_each_kind_of_token_has_its_price(name, prices):
    overrides = {"ours": Price(input=1, cache_write=2, cache_read=3, output=4)}
    kinds = ("input", "cache_write", "cache_read", "output")
    assert [cost_in_dollars(name, TokenCounts(**{kind: 1000}), overrides) * 1000 for kind in kinds] == pytest.approx(
        prices
    )


def test_the_small_model_costs_more_once_its_prompt_is_long():
    costs = [
        cost_in_dollars("claude-haiku-5-5", TokenCounts(cache_read=size, output=MILLION), {})
        for size in (100_000, 100_001)
    ]
    assert costs == pytest.approx([0.5, 2.5], abs=0.01)


async def test_usage_is_counted_by_kind_and_by_stage(model, meter, ask):
    counts = {"input_tokens": 1000, "cache_creation_input_tokens": 2000, "cache_read_input_tokens": 30_000}
    model.always("find", report().costing(**counts, output_tokens=400))
    uncached = {"cache_creation_input_tokens": None, "cache_read_input_tokens": None}
    model.on("meta-review", verdicts().costing(**uncached, input_tokens=5000, output_tokens=200))
    await ask(meter)
    await ask(meter, "meta-review", Tier.META)
    await ask(meter)
    usage = meter.usage(0)
    assert (usage.calls, usage.dollars) == (3, 0.0286)
    assert usage.tokens == TokenCounts(input=7000, cache_write=4000, cache_read=60_000, output=1000)
    assert [(it.stage, it.model, it.calls, it.dollars) for it in usage.stages] == [
        ("find", "claude-sonnet-5-6", 2, 0.028),
        ("meta-review", "claude-haiku-5-5", 1, 0.0006),
    ]


async def test_the_cap_holds_even_if_every_answer_is_as_long_as_it_may_be(model, meter_with, ask):
    model.always("find", lambda request: report().costing(output_tokens=request.body["max_tokens"]))
    meter = await meter_with(max_dollars_per_review=1)
    results = await asyncio.gather(*(ask(meter) for _ in range(8)), return_exceptions=True)
    assert 0.9 < meter.usage(0).dollars <= 1
    assert ["spending cap of $1.00" in str(result) for result in results].count(True) == 8 - len(model.requests) > 0


async def test_requests_wait_for_a_reservation_to_settle_and_are_not_refused(model, meter_with, ask):
    meter = await meter_with(max_dollars_per_review=0.4)
    assert all(await asyncio.gather(*(ask(meter) for _ in range(4))))
    assert {request.body["max_tokens"] for request in model.requests} == {32_000}


async def test_a_cancelled_request_gives_its_reservation_back(model, meter_with, ask):
    meter, held = await meter_with(max_dollars_per_review=0.4), model.hold("find")
    first = asyncio.create_task(ask(meter))
    await asyncio.to_thread(held.wait_until_reached)
    second = asyncio.create_task(ask(meter))
    await asyncio.sleep(0)
    first.cancel()
    assert await second


async def test_nothing_is_sent_that_the_cap_cannot_pay_for(model, meter_with, ask):
    with pytest.raises(ModelError, match="KEENEYE_MAX_DOLLARS_PER_REVIEW"):
        await ask(await meter_with(max_dollars_per_review=0.01))
    assert not model.requests


async def test_an_answer_that_the_cap_cut_short_blames_the_cap_and_is_not_bought_twice(model, meter_with, ask):
    model.always("find", stopped("max_tokens"))
    with pytest.raises(ModelError, match="spending cap"):
        await ask(await meter_with(max_dollars_per_review=0.1))
    assert [request.body["max_tokens"] for request in model.requests] == [8000]
