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
from bot.llm.meter import Meter
from bot.llm.model import ModelError
from bot.policy.exemplars import Exemplar
from bot.policy.load import Policy
from bot.policy.places import role_of
from bot.review.batches import plan_batches
from bot.review.pipeline import review
from bot.review.preprocess import preprocess
from bot.review.subject import Subject
from bot.structure.secrets import mask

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
            if pull := await _replay(merge, rules, policy, branch, meter):
                pulls.append(pull)
    except (ModelError, GitError, InputError) as error:
        return RuleReplay(searched=len(merges), pulls=tuple(pulls), problem=f"The replay stopped early. {error}")
    return RuleReplay(searched=len(merges), pulls=tuple(pulls))


async def _replay(
    merge: Merge, rules: Sequence[Exemplar], policy: Policy, branch: Branch, meter: Meter
) -> ReplayedPull | None:
    """Reviews the files that the rules apply to, with the small model as the finder. None if there are none."""
    touched = await asyncio.to_thread(touched_paths, branch.git, merge)
    paths = {path for path in touched if not role_of(path) and any(rule.applies_to(path) for rule in rules)}
    if not paths:
        return None
    change = await asyncio.to_thread(load_change, branch.git, merge.parent, merge.commit, paths)
    subject = Subject(change, GitSnapshot(branch.git, branch.tip), policy, base_branch="", rules_on_trial=rules)
    batches = await asyncio.to_thread(lambda: plan_batches(preprocess(subject).fresh))
    if not batches:
        return None
    pull = ReplayedPull(commit=merge.commit, title=mask(merge.title))
    if len(batches) > MAX_BATCHES:
        return pull.but(problem="It is too large for a back-test.")
    report = await review(subject, meter)
    if report.failures:
        raise ModelError(" ".join(report.failures))
    return pull.but(raised=tuple(finding for finding in report.findings if finding.exemplar))
