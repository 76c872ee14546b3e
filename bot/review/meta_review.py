"""The meta-review stage: the small model keeps, drops or lowers the findings that the finder was not sure of."""

from collections.abc import Sequence

from bot.domain.finding import Finding, Severity, Stage
from bot.llm.model import Tier
from bot.policy.exemplars import ExemplarType
from bot.review.answers import Decision, Ruling
from bot.review.checking import check, lower_severity, reason
from bot.review.reviewer import Reviewer

SURE_FROM = 0.8
STAGE = Stage.META_REVIEW


async def meta_review(findings: Sequence[Finding], reviewer: Reviewer) -> list[Finding]:
    def due(finding: Finding) -> bool:
        return finding.severity is not Severity.CRITICAL and finding.confidence < SURE_FROM

    return await check(findings, due, lambda f, ruling: _apply(f, ruling, reviewer), reviewer, STAGE, Tier.META)


def _apply(finding: Finding, ruling: Ruling, reviewer: Reviewer) -> Finding:
    if ruling.decision is Decision.CONFIRM:
        return finding.noted(STAGE, f"Kept. {reason(ruling)}")
    if finding.severity is Severity.MAJOR and not _proven(finding, ruling, reviewer):
        return finding.noted(STAGE, f"Kept, since the objection came without proof. {reason(ruling)}")
    if ruling.decision is Decision.REJECT:
        return finding.suppress(STAGE, reason(ruling))
    if severity := lower_severity(finding, ruling):
        return finding.but(severity=severity).noted(STAGE, f"Lowered from {finding.severity}. {reason(ruling)}")
    return finding.noted(STAGE, f"Kept. {reason(ruling)}")


def _proven(finding: Finding, ruling: Ruling, reviewer: Reviewer) -> bool:
    return reviewer.quotes.proves(ruling.quote, ruling.quote_file, finding) or any(
        exemplar.id == ruling.exemplar
        and exemplar.type is ExemplarType.FALSE_POSITIVE
        and exemplar.category is finding.category
        and exemplar.applies_to(finding.file)
        for exemplar in reviewer.subject.policy.exemplars
    )
