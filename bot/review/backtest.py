"""The back-test: what a change to the exemplars would have done.

It replays findings that the team has rated, and reads recently merged pull requests for breaches of new house rules.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.changes.diff import load_change
from bot.changes.git import GitError
from bot.changes.history import Branch, Merge, recent_merges, touched_paths
from bot.changes.snapshot import GitSnapshot
from bot.domain.errors import InputError
from bot.domain.finding import Severity
from bot.domain.gates import Gates
from bot.domain.phrases import count
from bot.domain.report import Backtest, ReplayedFinding, ReplayedPull, RuleReplay
from bot.domain.text import overlap, stems
from bot.learning.learned import Example
from bot.llm.budget import Meter
from bot.llm.conversation import Conversation, PromptPrefix, ToolResult
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render, say
from bot.policy.exemplars import Exemplar
from bot.policy.load import Policy
from bot.policy.locations import policy_kind_of
from bot.review.batches import plan_batches
from bot.review.inputs import ReviewInput
from bot.review.pipeline import review
from bot.review.session import may_overrule
from bot.review.stages.preprocess import preprocess
from bot.review.tools import Ruling, RulingDecision, read_rulings
from bot.structure.secrets import mask

MAX_SEARCHED_MERGES = 30
MAX_REPLAYED_PULLS = 5
MAX_BATCHES = 3

CAP_DOLLARS = 0.25
MAX_REPLAYED_FINDINGS = 20
MIN_SIMILARITY = 0.08


async def backtest(
    old: Sequence[Exemplar], policy: Policy, rated: Sequence[Example], branch: Branch, meter: Meter
) -> Backtest:
    """Compares `policy`'s exemplars with the `old` ones, on rated findings and on the default `branch`'s history."""
    result = await _replay_findings(old, policy, rated, meter)
    if rules := new_rules(old, policy.exemplars):
        result = result.but(rules=await _replay_rules(rules, policy, branch, meter))
    return result.but(dollars=meter.usage(0).dollars)


def new_rules(old: Sequence[Exemplar], new: Sequence[Exemplar]) -> list[Exemplar]:
    """Returns the house rules that were added or edited."""
    return [each for each in new if each.is_house_rule and each not in old]


async def _replay_findings(old: Sequence[Exemplar], policy: Policy, rated: Sequence[Example], meter: Meter) -> Backtest:
    """Has the small model judge the same past findings under each bank, and reports where the two differ."""
    cases, left_out = await asyncio.to_thread(_findings_to_replay, set(old) ^ set(policy.exemplars), rated)
    if not cases:
        return Backtest(left_out=left_out)
    try:
        before, after = [
            await _rejections(bank, cases, policy.config.gates(), meter) for bank in (old, policy.exemplars)
        ]
    except ModelError as error:
        return Backtest(problem=str(error))
    ruled = [number for number in range(len(cases)) if number in before and number in after]

    def turned(silenced: bool) -> tuple[ReplayedFinding, ...]:
        found = (cases[number] for number in ruled if after[number] == silenced != before[number])
        return tuple(ReplayedFinding(title=case.message, url=case.url, useful=case.useful) for case in found)

    problem = "The model left some findings out." if len(ruled) < len(cases) else None
    return Backtest(
        replayed=len(ruled), silenced=turned(True), restored=turned(False), left_out=left_out, problem=problem
    )


def _findings_to_replay(changed: set[Exemplar], rated: Sequence[Example]) -> tuple[list[Example], tuple[str, ...]]:
    """Returns the findings most like a changed exemplar that applies to them, and why other such ones are left out."""
    words = {exemplar: stems(f"{exemplar.id} {exemplar.diff} {exemplar.verdict}") for exemplar in changed}

    def likeness(case: Example, exemplars: Iterable[Exemplar]) -> float:
        said = stems(f"{case.message} {case.explanation} {case.code_snippet}")
        # An exemplar reaches furthest within its own category.
        return max(
            (overlap(said, words[each]) + MIN_SIMILARITY * (each.category == case.rule_id) for each in exemplars),
            default=0,
        )

    scored: list[tuple[float, Example]] = []
    critical = unplaced = 0
    for case in (case for case in rated if case.message):
        applying = [each for each in changed if (each.applies_to(case.file) if case.file else not each.paths)]
        if (score := likeness(case, applying)) < MIN_SIMILARITY:
            unplaced += not case.file and likeness(case, changed) >= MIN_SIMILARITY
        elif case.severity == Severity.CRITICAL:
            critical += 1
        else:
            scored.append((score, case))
    reasons = (
        (critical, "no exemplar can overrule a critical"),
        (unplaced, "the exemplars have `paths`, and no file was recorded"),
    )
    left_out = (f"Not replayed: {count(number, 'similar finding')}, since {why}." for number, why in reasons if number)
    return [case for _, case in sorted(scored, key=lambda pair: -pair[0])[:MAX_REPLAYED_FINDINGS]], tuple(left_out)


async def _rejections(
    bank: Sequence[Exemplar], cases: Sequence[Example], gates: Gates, meter: Meter
) -> dict[int, bool]:
    """Whether a review would drop each case, by its place in the list. The model is not told how the team voted."""
    shown = [each for each in bank if not each.paths or any(each.applies_to(case.file) for case in cases if case.file)]
    prefix = PromptPrefix(
        render("system", exemplars=shown), render("backtest-setting"), render("backtest-findings", cases=cases)
    )
    conversation = Conversation(
        meter, "meta-review", Tier.META, "low", prefix, lambda tool, _: ToolResult(say("wrong_tool", tool), True), 0
    )
    rulings = read_rulings(await conversation.ask(render("backtest"), "report_verdicts"))

    def drops(ruling: Ruling, case: Example) -> bool:
        serious = any(level == case.severity and gates.is_serious(level, case.file or None) for level in Severity)
        allowed = may_overrule(ruling, case.rule_id, case.file, bank, protected=serious, proven=False)
        return ruling.decision is RulingDecision.REJECT and allowed

    return {n: drops(ruling, case) for n, case in enumerate(cases) if (ruling := rulings.get(f"F{n + 1}"))}


async def _replay_rules(rules: Sequence[Exemplar], policy: Policy, branch: Branch, meter: Meter) -> RuleReplay:
    """Replays the latest merges that touch a file which `rules` apply to. `policy` holds them among its exemplars."""
    # The other house rules are left out, so that the new ones are shown however large the bank is.
    exemplars = tuple(each for each in policy.exemplars if each in rules or not each.is_house_rule)
    policy = replace(policy, exemplars=exemplars, instructions=(), knowledge=())
    merges: Sequence[Merge] = ()
    pulls: list[ReplayedPull] = []
    try:
        merges = await asyncio.to_thread(recent_merges, branch, MAX_SEARCHED_MERGES)
        for merge in merges:
            if len(pulls) == MAX_REPLAYED_PULLS:
                break
            if pull := await _replay_merge(merge, rules, policy, branch, meter):
                pulls.append(pull)
    except (ModelError, GitError, InputError) as error:
        return RuleReplay(searched=len(merges), pulls=tuple(pulls), problem=f"The replay stopped early. {error}")
    return RuleReplay(searched=len(merges), pulls=tuple(pulls))


async def _replay_merge(
    merge: Merge, rules: Sequence[Exemplar], policy: Policy, branch: Branch, meter: Meter
) -> ReplayedPull | None:
    """Reviews the files that the rules apply to, with the small model as the finder. None if there are none."""
    touched = await asyncio.to_thread(touched_paths, branch.git, merge)
    paths = {path for path in touched if not policy_kind_of(path) and any(rule.applies_to(path) for rule in rules)}
    if not paths:
        return None
    change = await asyncio.to_thread(load_change, branch.git, merge.parent, merge.commit, paths)
    inputs = ReviewInput(change, GitSnapshot(branch.git, branch.tip), policy, base_branch="", backtest_rules=rules)
    batches = await asyncio.to_thread(lambda: plan_batches(preprocess(inputs).fresh))
    if not batches:
        return None
    pull = ReplayedPull(commit=merge.commit, title=mask(merge.title))
    if len(batches) > MAX_BATCHES:
        return pull.but(problem="It is too large for a back-test.")
    report = await review(inputs, meter)
    if report.failures:
        raise ModelError(" ".join(report.failures))
    return pull.but(raised=tuple(finding for finding in report.findings if finding.exemplar))
