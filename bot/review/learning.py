"""The learning stage: suppressing the lesser findings that this team has voted down before."""

from collections.abc import Sequence

from bot.domain.finding import LEARNED, Finding, Precedent, Stage
from bot.learning.applying import Committed, Decision, decide
from bot.learning.exemplars import pick_exemplars
from bot.review.reviewer import Reviewer

LET_THROUGH = "let-through"
MAX_PRECEDENTS = 10


async def apply_learning(findings: Sequence[Finding], reviewer: Reviewer) -> list[Finding]:
    learned, policy = reviewer.subject.learned_in_force, reviewer.subject.policy
    exemplars = pick_exemplars(policy.exemplars, reviewer.prepared.reviewed)
    committed = Committed([each for each in exemplars if each.is_house_rule], policy.instructions)
    decisions = await decide(findings, learned, committed, reviewer.subject.gates, reviewer.meter)
    return [_marked(each, decision) if decision else each for each, decision in zip(findings, decisions, strict=True)]


def decisions_in(findings: Sequence[Finding]) -> int:
    """What the next review's `Learned.earlier_decisions` must grow by, for the findings that a review made."""
    return sum(LEARNED in finding.tags or LET_THROUGH in finding.tags for finding in findings)


def _marked(finding: Finding, decision: Decision) -> Finding:
    lesson = decision.lesson
    finding, stage = (finding.but(lesson=lesson.id), Stage.LEARNING) if lesson else (finding, Stage.THRESHOLD)
    if decision.let_through:
        return finding.tagged(LET_THROUGH).noted(stage, f"Let through to test what was learned. {decision.reason}")
    evidence = lesson.supporting[:MAX_PRECEDENTS] if lesson else ()
    precedents = tuple(Precedent(id=each.case_id, title=each.title, url=each.url) for each in evidence)
    return finding.but(precedents=precedents).tagged(LEARNED).suppress(stage, decision.reason)
