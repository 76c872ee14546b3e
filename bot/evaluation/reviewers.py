"""The reviewers that a setting can name in place of the whole pipeline.

The two baselines are the same model, asked once and plainly. The meta-review alone is handed the golden findings,
true and false, as if the finder doubted them.
"""

import asyncio

from pydantic import BaseModel

from bot.changes.change import Change
from bot.changes.snapshot import split_lines
from bot.domain.finding import Category, Finding, Severity, Side, Stage
from bot.evaluation.corpus import place_at_head
from bot.evaluation.exchange import ask_for_form
from bot.evaluation.results import GoldenSeverity, ReviewClaim
from bot.evaluation.reviewbench.cases import GoldenFinding, PullRequestCase
from bot.llm.budget import Meter
from bot.llm.model import ModelError
from bot.llm.prompts import render
from bot.review.batches import STRATEGIES
from bot.review.inputs import ReviewInput
from bot.review.listing import Masks, marked
from bot.review.quotes import Quotes
from bot.review.session import ReviewSession
from bot.review.stages.meta_review import meta_review
from bot.review.stages.preprocess import preprocess
from bot.review.tools import ReadingTools, Text

AGENT_READING_TURNS = 20

PLANTED_CONFIDENCE = 0.6
QUOTED_LINES = 3
SEVERITIES: dict[GoldenSeverity, Severity] = {
    "high": Severity.MAJOR,
    "medium": Severity.MINOR,
    "low": Severity.SUGGESTION,
}


class ReportedComment(BaseModel):
    file: Text
    description: Text
    line: int
    removed: bool = False


class Bugs(BaseModel):
    bugs: list[ReportedComment]


class ReportedReview(BaseModel):
    comments: list[ReportedComment]


async def bare_review(inputs: ReviewInput, meter: Meter) -> tuple[ReviewClaim, ...]:
    """Asks for the bugs in the diff, with nothing else to read."""
    prompt = render("bare", files=inputs.change.files, marked=marked)
    thinking = STRATEGIES[inputs.policy.config.effort].thinking
    answer = await ask_for_form(meter, Stage.FIND, prompt, "report_bugs", Bugs, thinking=thinking)
    return tuple(_claim(bug, inputs.change) for bug in answer.bugs)


async def agent_review(inputs: ReviewInput, meter: Meter) -> tuple[ReviewClaim, ...]:
    """Asks for a review of the pull request, with its description and the reading tools."""
    answer = await ask_for_form(
        meter,
        Stage.FIND,
        render("agent", intent=inputs.intent, files=inputs.change.files, marked=marked),
        "report_review",
        ReportedReview,
        thinking=STRATEGIES[inputs.policy.config.effort].thinking,
        reading_tools=ReadingTools(inputs.change, Masks(inputs.change)),
        reading_turns=AGENT_READING_TURNS,
    )
    return tuple(_claim(comment, inputs.change) for comment in answer.comments)


async def meta_review_alone(case: PullRequestCase, inputs: ReviewInput, meter: Meter) -> list[Finding]:
    """Runs the meta-review on the golden findings, in their order. Raises ModelError if it misses any."""

    def plant() -> tuple[list[Finding], ReviewSession]:
        session = ReviewSession.prepare(inputs, preprocess(inputs), meter, lambda _: None)
        return [_as_finding(golden, session) for golden in case.defects], session

    findings, session = await asyncio.to_thread(plant)
    checked = await meta_review(findings, session)
    if problem := next((each.problem for each in session.verification if each.unchecked), None):
        raise ModelError(problem)
    return checked


def _claim(remark: ReportedComment, change: Change) -> ReviewClaim:
    side = Side.BASE if remark.removed else Side.HEAD
    file = Quotes(change).resolve(remark.file)
    place = place_at_head(file, remark.line, remark.line, side, change)
    return ReviewClaim(file=file, line=remark.line, side=side, place=place, text=remark.description)


def _as_finding(golden: GoldenFinding, session: ReviewSession) -> Finding:
    place = golden.place
    lines = split_lines(session.inputs.change.head.text(place.file) or "")[place.first - 1 : place.last]
    showing = (n for n, batch in enumerate(session.batches) if any(file.path == place.file for file in batch.files))
    title, _, message = golden.description.partition(". ")
    return Finding(
        id=golden.id,
        severity=SEVERITIES[golden.severity],
        confidence=PLANTED_CONFIDENCE,
        category=next((category for category in Category if category == golden.kind), Category.LOGIC_ERROR),
        file=place.file,
        line=place.first,
        title=title,
        message=message,
        quote="\n".join(lines[:QUOTED_LINES]),
        batch=next(showing, 0),
    )
