"""The part of the threshold stage that this team's votes have taught."""

from collections.abc import Sequence

from bot.domain.finding import Finding, Precedent, Stage
from bot.domain.gates import Gates
from bot.learning.learned import Decision, Learned

LEARNED = "learned"
LET_THROUGH = "let-through"


def apply_lessons(findings: Sequence[Finding], lessons: Learned, gates: Gates) -> list[Finding]:
    """Votes never silence a serious finding."""
    lesser = [finding for finding in findings if not finding.is_serious(gates)]
    decisions = dict(zip(lesser, lessons.judge(lesser), strict=True))
    return [_decided(finding, decision) if (decision := decisions.get(finding)) else finding for finding in findings]


def decisions_in(findings: Sequence[Finding]) -> int:
    """What the next review's `Learned.earlier_decisions` must grow by, for the findings that a review made."""
    return sum(LEARNED in finding.tags or LET_THROUGH in finding.tags for finding in findings)


def _decided(finding: Finding, decision: Decision) -> Finding:
    if decision.let_through:
        return finding.tagged(LET_THROUGH).noted(Stage.THRESHOLD, f"Let through to test a lesson. {decision.reason}")
    precedents = tuple(Precedent(id=case.case_id, title=case.message, url=case.url) for case in decision.resembles)
    return finding.but(precedents=precedents).tagged(LEARNED).suppress(Stage.THRESHOLD, decision.reason)
