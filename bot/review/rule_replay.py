"""The part of the back-test that reads recently merged pull requests for breaches of new house rules."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bot.changes.diff import load_change
from bot.changes.git_snapshot import GitSnapshot
from bot.changes.history import Branch, Merge, recent_merges, touched_paths
from bot.changes.process import GitError
from bot.domain.backtest import ReplayedPull, RuleReplay
from bot.domain.errors import InputError
from bot.domain.finding import Finding, Stage
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render
from bot.policy.exemplars import Exemplar
from bot.policy.load import Policy
from bot.policy.places import role_of
from bot.review.answers import read_findings
from bot.review.batches import plan_batches
from bot.review.find import REPORT
from bot.review.ground import ground
from bot.review.meta_review import meta_review
from bot.review.preprocess import Prepared, preprocess
from bot.review.reviewer import Reviewer
from bot.review.subject import Subject
from bot.review.threshold import threshold

MAX_SEARCHED = 30
MAX_REPLAYED = 5
MAX_BATCHES = 3


def new_rules(old: Sequence[Exemplar], new: Sequence[Exemplar]) -> list[Exemplar]:
    """The house rules that were added or edited."""
    return [each for each in new if each.is_house_rule and each not in old]


async def replay_rules(rules: Sequence[Exemplar], policy: Policy, branch: Branch, meter: Meter) -> RuleReplay:
    """Replays the latest merges that touch a file which `rules` apply to. `policy` holds them among its exemplars."""
    # The other house rules are left out, so that the new ones are shown however large the bank is.
    exemplars = tuple(each for each in policy.exemplars if each in rules or not each.is_house_rule)
    policy = replace(policy, exemplars=exemplars, instructions=(), knowledge=())
    merges: Sequence[Merge] = ()
    pulls: list[ReplayedPull] = []
    try:
        merges = await asyncio.to_thread(recent_merges, branch, MAX_SEARCHED)
        for merge in merges:
            if len(pulls) == MAX_REPLAYED:
                break
            if change := await asyncio.to_thread(_covered_part, merge, rules, policy, branch):
                pulls.append(await _replay(merge, *change, rules, meter))
    except (ModelError, GitError, InputError) as error:
        return RuleReplay(searched=len(merges), pulls=tuple(pulls), problem=f"The replay stopped early. {error}")
    return RuleReplay(searched=len(merges), pulls=tuple(pulls))


def _covered_part(
    merge: Merge, rules: Sequence[Exemplar], policy: Policy, branch: Branch
) -> tuple[Subject, Prepared] | None:
    touched = touched_paths(branch.git, merge)
    paths = {path for path in touched if not role_of(path) and any(rule.applies_to(path) for rule in rules)}
    if not paths:
        return None
    change = load_change(branch.git, merge.parent, merge.commit, only=paths)
    subject = Subject(change, GitSnapshot(branch.git, branch.tip), policy, base_branch="")
    prepared = preprocess(subject)
    return (subject, prepared) if prepared.fresh else None


async def _replay(
    merge: Merge, subject: Subject, prepared: Prepared, rules: Sequence[Exemplar], meter: Meter
) -> ReplayedPull:
    """The small model finds, and a review's own stages check what it found."""
    pull = ReplayedPull(commit=merge.commit, title=merge.title)
    if len(await asyncio.to_thread(plan_batches, prepared.fresh)) > MAX_BATCHES:
        return pull.but(problem="It is too large for a back-test.")
    reviewer = await asyncio.to_thread(Reviewer.brief, subject, prepared, meter, lambda _: None)
    found: list[Finding] = []
    for batch in range(len(reviewer.batches)):
        conversation = reviewer.conversation(Stage.FIND, Tier.META, batch, reading_turns=0)
        answer = read_findings(await conversation.ask(render("backtest-rules", rules=rules), REPORT))
        if answer.malformed:
            return pull.but(problem="Part of the model's answer was malformed.")
        found += (finding.but(batch=batch) for finding in answer.findings)
    grounded = await asyncio.to_thread(ground, found, reviewer.quotes, (), subject.policy.exemplars)
    breaches = threshold([finding for finding in grounded if finding.exemplar], subject, prepared)
    return pull.but(raised=tuple(each for each in await meta_review(breaches, reviewer) if not each.suppressed))
