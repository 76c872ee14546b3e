"""A review, from a change to a Report. The App, the command line and the evaluation all come through here."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from bot.domain.report import Report
from bot.llm.budget import Meter
from bot.review.detected import merge_into_credentials, split_dismissed, track_detected
from bot.review.inputs import ReviewInput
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
from bot.review.stages.verdict import ReviewOutcome, build_report, preprocessed_only, track_new_findings


async def review(inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None] = lambda _: None) -> Report:
    """Without a `meter`, only the preprocessor runs. A model's failure is never raised: the Report tells of it."""
    return (await review_and_track(inputs, meter, progress)).report


async def review_and_track(
    inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None] = lambda _: None
) -> ReviewOutcome:
    """Like `review`, with the state of every finding for the next round."""
    reviewed = await _run_stages(await asyncio.to_thread(with_cell_lines, inputs), meter, progress)
    reviewed = await asyncio.to_thread(redacted_review, reviewed, inputs.change.head)
    return await asyncio.to_thread(with_file_lines, reviewed, inputs.change)


async def _run_stages(inputs: ReviewInput, meter: Meter | None, progress: Callable[[str], None]) -> ReviewOutcome:
    began = time.monotonic()
    progress("Reading the change")
    preprocessed = await asyncio.to_thread(preprocess, inputs)
    if meter is None:
        return ReviewOutcome(preprocessed_only(inputs, preprocessed, time.monotonic() - began))

    session = await asyncio.to_thread(ReviewSession.prepare, inputs, preprocessed, meter, progress)
    found = await find(session)
    earlier = await recheck(session, may_ask=not found.stalled)
    claims = await asyncio.to_thread(ground, found.findings, session.quotes, earlier.findings, inputs.policy.exemplars)
    claims = threshold(claims, inputs, preprocessed)
    standing, dismissed = split_dismissed(preprocessed.detected, inputs)
    detected = track_detected(standing, inputs.prior)
    claims = merge_into_credentials(claims, preprocessed.detected)
    claims = await merge_repeats(claims, [*earlier.findings, *(each for each in detected if each.is_open)], session)
    claims = leave_to_ci(claims, preprocessed.ci, inputs.gates)
    claims = await apply_learning(claims, session)
    checked = await meta_review(claims, session)
    checked = await second_look(checked, session)
    checked = await apply_dismissals(checked, session)
    tracked = await asyncio.to_thread(track_new_findings, earlier.findings, claims, checked, inputs) + detected
    suppressed = (finding for finding in (*checked, *dismissed) if finding.suppressed)
    usage = meter.usage(time.monotonic() - began)
    return ReviewOutcome(build_report(session, found, replace(earlier, findings=tracked), suppressed, usage), tracked)
