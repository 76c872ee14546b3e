"""The meta-review stage: the small model keeps, drops or lowers the findings that are in doubt."""

import asyncio
from collections.abc import Sequence

from bot.domain.finding import LET_THROUGH, Evidence, Finding, Severity, Stage
from bot.learning.learned import may_silence
from bot.llm.model import Tier
from bot.review.prompt import is_for_checking
from bot.review.session import ReviewSession, check_findings, lower_severity, may_overrule, proof_in, reason_of
from bot.review.tools import Ruling, RulingDecision

MIN_UNCHECKED_CONFIDENCE = 0.8
STAGE = Stage.META_REVIEW


async def meta_review(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Has the small model rule on the findings below critical that are unsure, or like some that were voted down."""
    learned, gate = session.inputs.learned_in_force, session.inputs.gates
    # One that tests a lesson must not be held to that lesson again here.
    taught = [f for f in findings if not f.suppressed and LET_THROUGH not in f.tags]
    examples = await asyncio.to_thread(lambda: {f.id: learned.examples(f, may_silence(f, gate)) for f in taught})
    voted_against = {f.id for f in taught if may_silence(f, gate) and learned.doubts(f, examples[f.id])}

    def due(finding: Finding) -> bool:
        doubted = finding.confidence < MIN_UNCHECKED_CONFIDENCE or finding.id in voted_against
        # A suggestion in the short form has no confidence of its own, and must not close a gate unchecked.
        doubted |= (
            finding.severity is Severity.SUGGESTION and finding.reaches_gate(gate) and finding.evidence == Evidence()
        )
        return doubted and finding.severity is not Severity.CRITICAL

    def apply(finding: Finding, ruling: Ruling) -> Finding:
        return _apply(finding, ruling, session)

    exemplars = list(filter(is_for_checking, session.inputs.policy.exemplars))
    return await check_findings(
        findings, due, apply, session, STAGE, Tier.META, examples=examples, exemplars=exemplars, gate=gate
    )


def _apply(finding: Finding, ruling: Ruling, session: ReviewSession) -> Finding:
    if ruling.decision is RulingDecision.CONFIRM:
        return finding.noted(STAGE, f"Kept. {reason_of(ruling)}")
    policy = session.inputs.policy
    protected = finding.is_serious(session.inputs.gates) or finding.exemplar is not None
    proof = proof_in(ruling, finding, session.quotes) if protected else None
    if not may_overrule(
        ruling, finding.category, finding.file, policy.exemplars, protected=protected, proven=bool(proof)
    ):
        return finding.noted(STAGE, f"Kept, since the objection came without proof. {reason_of(ruling)}")
    if ruling.decision is RulingDecision.REJECT:
        return finding.but(proof=proof).suppress(STAGE, reason_of(ruling))
    if severity := lower_severity(finding, ruling, policy.exemplars):
        return finding.but(severity=severity, proof=proof).noted(
            STAGE, f"Lowered from {finding.severity}. {reason_of(ruling)}"
        )
    return finding.noted(STAGE, f"Kept. {reason_of(ruling)}")
