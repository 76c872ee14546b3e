"""The back-test: what a change to the exemplars would have done to findings that the team has rated."""

import asyncio
from collections.abc import Sequence

from bot.domain.backtest import Backtest, Replayed
from bot.domain.words import overlap, stems
from bot.learning.examples import Example
from bot.llm.conversation import Conversation, Prefix, ToolResult
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render, say
from bot.policy.exemplars import Exemplar
from bot.review.answers import Decision, read_rulings

CAP_DOLLARS = 0.25
MOST_REPLAYED = 20
LEAST_LIKENESS = 0.08


async def backtest(
    old: Sequence[Exemplar], new: Sequence[Exemplar], rated: Sequence[Example], meter: Meter
) -> Backtest:
    """The small model judges the same past findings under each bank. Only a difference between the two counts."""
    changed = set(old) ^ set(new)
    cases = await asyncio.to_thread(_most_alike, changed, rated)
    if not cases:
        return Backtest()
    try:
        before, after = [await _rejections(bank, cases, meter) for bank in (old, new)]
    except ModelError as error:
        return Backtest(problem=str(error), dollars=meter.usage(0).dollars)
    ruled = [number for number in range(len(cases)) if number in before and number in after]

    def turned(silenced: bool) -> tuple[Replayed, ...]:
        found = (cases[number] for number in ruled if after[number] == silenced != before[number])
        return tuple(Replayed(title=case.message, url=case.url, useful=case.useful) for case in found)

    problem = "The model left some findings out." if len(ruled) < len(cases) else None
    return Backtest(
        replayed=len(ruled),
        silenced=turned(True),
        restored=turned(False),
        problem=problem,
        dollars=meter.usage(0).dollars,
    )


def _most_alike(exemplars: set[Exemplar], rated: Sequence[Example]) -> list[Example]:
    words = {exemplar: stems(f"{exemplar.id} {exemplar.diff} {exemplar.verdict}") for exemplar in exemplars}

    def likeness(case: Example) -> float:
        said = stems(f"{case.message} {case.explanation} {case.code_snippet}")
        # An exemplar reaches furthest within its own category.
        return max(
            (overlap(said, words[each]) + LEAST_LIKENESS * (each.category == case.rule_id) for each in exemplars),
            default=0,
        )

    scored = sorted(((likeness(case), case) for case in rated if case.message), key=lambda pair: -pair[0])
    return [case for score, case in scored[:MOST_REPLAYED] if score >= LEAST_LIKENESS]


async def _rejections(bank: Sequence[Exemplar], cases: Sequence[Example], meter: Meter) -> dict[int, bool]:
    """By each case's place in the list. The model is not told how the team voted."""
    prefix = Prefix(
        render("system", exemplars=bank), render("backtest-setting"), render("backtest-findings", cases=cases)
    )
    conversation = Conversation(
        meter, "meta-review", Tier.META, "low", prefix, lambda tool, _: ToolResult(say("wrong_tool", tool), True), 0
    )
    rulings = read_rulings(await conversation.ask(render("backtest"), "report_verdicts"))
    named = {number: rulings.get(f"F{number + 1}") for number in range(len(cases))}
    return {number: ruling.decision is Decision.REJECT for number, ruling in named.items() if ruling}
