"""The second-look stage: no finding stays critical on one reading."""

from collections.abc import Sequence

from bot.domain.finding import Finding, Severity, Stage
from bot.llm.model import Tier
from bot.review.answers import Decision, Ruling
from bot.review.checking import check, lower_severity, proof_in, reason
from bot.review.reviewer import Reviewer

STAGE = Stage.SECOND_LOOK


async def second_look(findings: Sequence[Finding], reviewer: Reviewer) -> list[Finding]:
    return await check(
        findings,
        lambda finding: finding.severity is Severity.CRITICAL,
        lambda finding, ruling: _apply(finding, ruling, reviewer),
        reviewer,
        STAGE,
        Tier.REVIEW,
        strict=reviewer.subject.policy.config.strict,
    )


def _apply(finding: Finding, ruling: Ruling, reviewer: Reviewer) -> Finding:
    if ruling.decision is Decision.CONFIRM:
        return finding.tagged("critical-confirmed").noted(STAGE, f"Confirmed. {reason(ruling)}")
    if not (proof := proof_in(ruling, finding, reviewer.quotes)):
        return finding.noted(STAGE, f"Kept, since the objection came without proof. {reason(ruling)}")
    if ruling.decision is Decision.REJECT:
        return finding.but(proof=proof).suppress(STAGE, reason(ruling))
    if reviewer.subject.policy.config.strict:
        return finding.noted(STAGE, f"Kept, since strict mode forbids lowering it. {reason(ruling)}")
    if severity := lower_severity(finding, ruling, reviewer.subject.policy.exemplars):
        lowered = finding.but(severity=severity, proof=proof).tagged("critical-downgraded")
        return lowered.noted(STAGE, f"Lowered from critical. {reason(ruling)}")
    return finding.noted(STAGE, f"Kept. {reason(ruling)}")
