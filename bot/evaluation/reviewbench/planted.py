"""Testing the meta-review alone: it is handed the golden findings, true and false, as if the finder doubted them."""

import asyncio

from bot.changes.snapshot import split_lines
from bot.domain.finding import Category, Finding, Severity
from bot.evaluation.results import GoldenSeverity
from bot.evaluation.reviewbench.cases import GoldenFinding, PullRequestCase
from bot.llm.meter import Meter
from bot.llm.model import ModelError
from bot.review.meta_review import meta_review
from bot.review.preprocess import preprocess
from bot.review.reviewer import Reviewer
from bot.review.subject import Subject

DOUBTFUL = 0.6
QUOTED_LINES = 3
SEVERITIES: dict[GoldenSeverity, Severity] = {
    "high": Severity.MAJOR,
    "medium": Severity.MINOR,
    "low": Severity.SUGGESTION,
}


async def meta_reviewed(case: PullRequestCase, subject: Subject, meter: Meter) -> list[Finding]:
    """The golden findings in their order, as the meta-review leaves them. Raises ModelError if it misses any."""

    def plant() -> tuple[list[Finding], Reviewer]:
        reviewer = Reviewer.prepare(subject, preprocess(subject), meter, lambda _: None)
        return [_as_finding(golden, reviewer) for golden in case.defects], reviewer

    findings, reviewer = await asyncio.to_thread(plant)
    checked = await meta_review(findings, reviewer)
    if problem := next((each.problem for each in reviewer.verification if each.unchecked), None):
        raise ModelError(problem)
    return checked


def _as_finding(golden: GoldenFinding, reviewer: Reviewer) -> Finding:
    place = golden.place
    lines = split_lines(reviewer.subject.change.head.text(place.file) or "")[place.first - 1 : place.last]
    showing = (n for n, batch in enumerate(reviewer.batches) if any(file.path == place.file for file in batch.files))
    title, _, message = golden.description.partition(". ")
    return Finding(
        id=golden.id,
        severity=SEVERITIES[golden.severity],
        confidence=DOUBTFUL,
        category=next((category for category in Category if category == golden.kind), Category.LOGIC_ERROR),
        file=place.file,
        line=place.first,
        title=title,
        message=message,
        quote="\n".join(lines[:QUOTED_LINES]),
        batch=next(showing, 0),
    )
