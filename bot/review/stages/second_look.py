"""The second-look stage: no finding stays critical on one reading."""

from collections.abc import Sequence

from bot.domain.finding import Finding, Severity, Stage
from bot.llm.model import Tier
from bot.review.session import ReviewSession, check_findings, lower_severity, proof_in, reason_of
from bot.review.tools import Ruling, RulingDecision

STAGE = Stage.SECOND_LOOK


async def second_look(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Has the review model check each critical finding, which only a checked quote can reject or lower."""
    return await check_findings(
        findings,
        lambda finding: finding.severity is Severity.CRITICAL,
        lambda finding, ruling: _apply(finding, ruling, session),
        session,
        STAGE,
        Tier.REVIEW,
        strict=session.inputs.policy.config.strict,
    )


def _apply(finding: Finding, ruling: Ruling, session: ReviewSession) -> Finding:
    if ruling.decision is RulingDecision.CONFIRM:
        return finding.tagged("critical-confirmed").noted(STAGE, f"Confirmed. {reason_of(ruling)}")
    if not (proof := proof_in(ruling, finding, session.quotes)):
        return finding.noted(STAGE, f"Kept, since the objection came without proof. {reason_of(ruling)}")
    if ruling.decision is RulingDecision.REJECT:
        return finding.but(proof=proof).suppress(STAGE, reason_of(ruling))
    if session.inputs.policy.config.strict:
        return finding.noted(STAGE, f"Kept, since strict mode forbids lowering it. {reason_of(ruling)}")
    if severity := lower_severity(finding, ruling, session.inputs.policy.exemplars):
        lowered = finding.but(severity=severity, proof=proof).tagged("critical-downgraded")
        return lowered.noted(STAGE, f"Lowered from critical. {reason_of(ruling)}")
    return finding.noted(STAGE, f"Kept. {reason_of(ruling)}")
