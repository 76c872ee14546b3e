"""The back-test: what a change to the exemplars would have done to findings that the team has rated, and to
pull requests that it has merged."""

import asyncio
from collections.abc import Iterable, Sequence

from bot.changes.history import Branch
from bot.domain.backtest import Backtest, Replayed
from bot.domain.finding import Severity
from bot.domain.gates import Gates
from bot.domain.phrases import count
from bot.domain.words import overlap, stems
from bot.learning.examples import Example
from bot.llm.conversation import Conversation, Prefix, ToolResult
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render, say
from bot.policy.exemplars import Exemplar
from bot.policy.load import Policy
from bot.review.answers import Decision, Ruling, read_rulings
from bot.review.checking import may_overrule
from bot.review.rule_replay import new_rules, replay_rules

CAP_DOLLARS = 0.25
MAX_REPLAYED = 20
MIN_LIKENESS = 0.08


async def backtest(
    old: Sequence[Exemplar], policy: Policy, rated: Sequence[Example], branch: Branch, meter: Meter
) -> Backtest:
    """Compares `policy`'s exemplars with the `old` ones, on rated findings and on the default `branch`'s history."""
    result = await _replay_findings(old, policy, rated, meter)
    if rules := new_rules(old, policy.exemplars):
        result = result.but(rules=await replay_rules(rules, policy, branch, meter))
    return result.but(dollars=meter.usage(0).dollars)


async def _replay_findings(old: Sequence[Exemplar], policy: Policy, rated: Sequence[Example], meter: Meter) -> Backtest:
    """The small model judges the same past findings under each bank. Only a difference between the two counts."""
    cases, left_out = await asyncio.to_thread(_choose, set(old) ^ set(policy.exemplars), rated)
    if not cases:
        return Backtest(left_out=left_out)
    try:
        before, after = [
            await _rejections(bank, cases, policy.config.gates(), meter) for bank in (old, policy.exemplars)
        ]
    except ModelError as error:
        return Backtest(problem=str(error))
    ruled = [number for number in range(len(cases)) if number in before and number in after]

    def turned(silenced: bool) -> tuple[Replayed, ...]:
        found = (cases[number] for number in ruled if after[number] == silenced != before[number])
        return tuple(Replayed(title=case.message, url=case.url, useful=case.useful) for case in found)

    problem = "The model left some findings out." if len(ruled) < len(cases) else None
    return Backtest(
        replayed=len(ruled), silenced=turned(True), restored=turned(False), left_out=left_out, problem=problem
    )


def _choose(changed: set[Exemplar], rated: Sequence[Example]) -> tuple[list[Example], tuple[str, ...]]:
    """Returns the findings most like a changed exemplar that applies to them, and why other such ones are left out."""
    words = {exemplar: stems(f"{exemplar.id} {exemplar.diff} {exemplar.verdict}") for exemplar in changed}

    def likeness(case: Example, exemplars: Iterable[Exemplar]) -> float:
        said = stems(f"{case.message} {case.explanation} {case.code_snippet}")
        # An exemplar reaches furthest within its own category.
        return max(
            (overlap(said, words[each]) + MIN_LIKENESS * (each.category == case.rule_id) for each in exemplars),
            default=0,
        )

    scored: list[tuple[float, Example]] = []
    critical = unplaced = 0
    for case in (case for case in rated if case.message):
        applying = [each for each in changed if (each.applies_to(case.file) if case.file else not each.paths)]
        if (score := likeness(case, applying)) < MIN_LIKENESS:
            unplaced += not case.file and likeness(case, changed) >= MIN_LIKENESS
        elif case.severity == Severity.CRITICAL:
            critical += 1
        else:
            scored.append((score, case))
    reasons = (
        (critical, "no exemplar can overrule a critical"),
        (unplaced, "the exemplars have `paths`, and no file was recorded"),
    )
    left_out = (f"Not replayed: {count(number, 'similar finding')}, since {why}." for number, why in reasons if number)
    return [case for _, case in sorted(scored, key=lambda pair: -pair[0])[:MAX_REPLAYED]], tuple(left_out)


async def _rejections(
    bank: Sequence[Exemplar], cases: Sequence[Example], gates: Gates, meter: Meter
) -> dict[int, bool]:
    """Whether a review would drop each case, by its place in the list. The model is not told how the team voted."""
    shown = [each for each in bank if not each.paths or any(each.applies_to(case.file) for case in cases if case.file)]
    prefix = Prefix(
        render("system", exemplars=shown), render("backtest-setting"), render("backtest-findings", cases=cases)
    )
    conversation = Conversation(
        meter, "meta-review", Tier.META, "low", prefix, lambda tool, _: ToolResult(say("wrong_tool", tool), True), 0
    )
    rulings = read_rulings(await conversation.ask(render("backtest"), "report_verdicts"))

    def drops(ruling: Ruling, case: Example) -> bool:
        serious = any(level == case.severity and gates.is_serious(level, case.file or None) for level in Severity)
        allowed = may_overrule(ruling, case.rule_id, case.file, bank, protected=serious, proven=False)
        return ruling.decision is Decision.REJECT and allowed

    return {n: drops(ruling, case) for n, case in enumerate(cases) if (ruling := rulings.get(f"F{n + 1}"))}
