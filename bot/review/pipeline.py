"""A review, from a change to a Report. The App, the command line and the evaluation all come through here."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from bot.domain.finding import Finding
from bot.domain.report import Report
from bot.llm.budget import Meter
from bot.review.detected import split_dismissed, track_detected
from bot.review.inputs import ReviewInput, ReviewOutcome
from bot.review.notebook_lines import with_cell_lines, with_file_lines
from bot.review.redaction import redacted_review
from bot.review.session import ReviewSession
from bot.review.stages.find import find
from bot.review.stages.ground import ground
from bot.review.stages.learning import apply_learning
from bot.review.stages.meta_review import meta_review
from bot.review.stages.preprocess import preprocess
from bot.review.stages.recheck import recheck
from bot.review.stages.repeats import apply_dismissals, merge_repeats
from bot.review.stages.second_look import second_look
from bot.review.stages.threshold import leave_to_ci, threshold
from bot.review.stages.verdict import build_report, preprocessed_only, track_new_findings

FindingStage = Callable[[Sequence[Finding], ReviewSession], Awaitable[list[Finding]]]
"""A stage that new findings pass through. It marks a finding as suppressed, and never drops one.

To add one, write it in `stages/`, name it in `Stage`, and list it here.
"""

FILTERS: Sequence[FindingStage] = (ground, threshold, merge_repeats, leave_to_ci, apply_learning)
"""These decide what the review claims."""
VERIFIERS: Sequence[FindingStage] = (meta_review, second_look, apply_dismissals)
"""These rule on the claims. Return one finding per input, in the same order: each is paired with its claim."""


async def review(inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None] = lambda _: None) -> Report:
    """Reviews a change. Without a `meter`, only the preprocessor runs.

    A model's failure is never raised: the Report tells of it.
    """
    return (await review_and_track(inputs, meter, progress)).report


async def review_and_track(
    inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None] = lambda _: None
) -> ReviewOutcome:
    """Reviews a change as `review` does, and also returns the state of every finding, for the next review."""
    outcome = await _run_stages(await asyncio.to_thread(with_cell_lines, inputs), meter, progress)
    outcome = await asyncio.to_thread(redacted_review, outcome, inputs.change.head)
    return await asyncio.to_thread(with_file_lines, outcome, inputs.change)


async def _run_stages(inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None]) -> ReviewOutcome:
    began = time.monotonic()
    progress("Reading the change")
    preprocessed = await asyncio.to_thread(preprocess, inputs)
    if meter is None:
        return ReviewOutcome(preprocessed_only(inputs, preprocessed, time.monotonic() - began))

    session = await asyncio.to_thread(ReviewSession.prepare, inputs, preprocessed, meter, progress)
    found = await find(session)
    rechecked = await recheck(session, may_ask=not found.stalled)
    standing, dismissed = split_dismissed(preprocessed.detected, inputs)
    detected = track_detected(standing, inputs.prior)
    session.known.extend([*rechecked.findings, *(each for each in detected if each.is_open)])

    claimed = await _pass_through(FILTERS, found.findings, session)
    checked = await _pass_through(VERIFIERS, claimed, session)

    tracked = await asyncio.to_thread(track_new_findings, rechecked.findings, claimed, checked, inputs) + detected
    suppressed = (finding for finding in (*checked, *dismissed) if finding.suppressed)
    usage = meter.usage(time.monotonic() - began)
    return ReviewOutcome(build_report(session, found, replace(rechecked, findings=tracked), suppressed, usage), tracked)


async def _pass_through(
    stages: Sequence[FindingStage], findings: list[Finding], session: ReviewSession
) -> list[Finding]:
    for stage in stages:
        findings = await stage(findings, session)
    return findings
