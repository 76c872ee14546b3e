"""The second-look stage: no finding stays critical on one reading."""

from collections.abc import Sequence
from dataclasses import replace

from bot.domain.finding import Finding, Severity, Stage
from bot.llm.model import Tier
from bot.review.answers import Decision, Ruling
from bot.review.checking import check, lower_severity, proof_in, reason
from bot.review.reviewer import Reviewer
from bot.review.subject import Earlier

STAGE = Stage.SECOND_LOOK
DOWNGRADED = "critical-downgraded"
RAISED = "raised"  # a tag for as long as its thread has not been told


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


def awaits_look(finding: Finding) -> bool:
    """It was lowered from critical for code that is gone."""
    return DOWNGRADED in finding.tags and not finding.proof


async def look_again(earlier: Earlier, reviewer: Reviewer) -> Earlier:
    """At the open findings that await it, since no finder will bring them up again."""
    due = list(filter(awaits_look, earlier.open))
    looked = await second_look([finding.but(severity=Severity.CRITICAL) for finding in due], reviewer)
    settled = {
        before.id: before.but(proof=after.proof) if after.proof else after.tagged(RAISED)
        for before, after in zip(due, looked, strict=True)
        if not awaits_look(after)
    }
    return replace(earlier, open=tuple(settled.get(finding.id, finding) for finding in earlier.open))


def _apply(finding: Finding, ruling: Ruling, reviewer: Reviewer) -> Finding:
    finding = finding.untagged(DOWNGRADED)
    if ruling.decision is Decision.CONFIRM:
        return finding.tagged("critical-confirmed").noted(STAGE, f"Confirmed. {reason(ruling)}")
    if not (proof := proof_in(ruling, finding, reviewer.quotes)):
        return finding.noted(STAGE, f"Kept, since the objection came without proof. {reason(ruling)}")
    if ruling.decision is Decision.REJECT:
        return finding.but(proof=proof).suppress(STAGE, reason(ruling))
    if reviewer.subject.policy.config.strict:
        return finding.noted(STAGE, f"Kept, since strict mode forbids lowering it. {reason(ruling)}")
    if severity := lower_severity(finding, ruling):
        lowered = finding.but(severity=severity, proof=proof).tagged(DOWNGRADED)
        return lowered.noted(STAGE, f"Lowered from critical. {reason(ruling)}")
    return finding.noted(STAGE, f"Kept. {reason(ruling)}")
