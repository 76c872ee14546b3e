"""A review, from a change to a Report. The App, the command line and the evaluation all come through here."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from bot.domain.report import Report
from bot.llm.meter import Meter
from bot.review.credentials import merge_into_credentials
from bot.review.detected import split_dismissed, track_detected
from bot.review.find import find
from bot.review.ground import ground
from bot.review.learning import apply_learning
from bot.review.meta_review import meta_review
from bot.review.notebook_lines import with_cell_lines, with_file_lines
from bot.review.preprocess import preprocess
from bot.review.recheck import recheck
from bot.review.redaction import redacted_review
from bot.review.repeats import apply_dismissals, merge_repeats
from bot.review.reviewer import Reviewer
from bot.review.second_look import second_look
from bot.review.subject import Subject
from bot.review.threshold import leave_to_ci, threshold
from bot.review.verdict import Review, conclude, preprocessed_only, take_in


async def review(subject: Subject, meter: Meter | None, progress: Callable[[str], None] = lambda _: None) -> Report:
    """Without a `meter`, only the preprocessor runs. A model's failure is never raised: the Report tells of it."""
    return (await review_and_track(subject, meter, progress)).report


async def review_and_track(
    subject: Subject, meter: Meter | None, progress: Callable[[str], None] = lambda _: None
) -> Review:
    """Like `review`, with the state of every finding for the next round."""
    reviewed = await _run_stages(await asyncio.to_thread(with_cell_lines, subject), meter, progress)
    reviewed = await asyncio.to_thread(redacted_review, reviewed, subject.change.head)
    return await asyncio.to_thread(with_file_lines, reviewed, subject.change)


async def _run_stages(subject: Subject, meter: Meter | None, progress: Callable[[str], None]) -> Review:
    began = time.monotonic()
    progress("Reading the change")
    prepared = await asyncio.to_thread(preprocess, subject)
    if meter is None:
        return Review(preprocessed_only(subject, prepared, time.monotonic() - began))

    reviewer = await asyncio.to_thread(Reviewer.prepare, subject, prepared, meter, progress)
    found = await find(reviewer)
    earlier = await recheck(reviewer, may_ask=not found.stalled)
    claims = await asyncio.to_thread(
        ground, found.findings, reviewer.quotes, earlier.findings, subject.policy.exemplars
    )
    claims = threshold(claims, subject, prepared)
    standing, dismissed = split_dismissed(prepared.detected, subject)
    detected = track_detected(standing, subject.earlier)
    claims = merge_into_credentials(claims, prepared.detected)
    claims = await merge_repeats(claims, [*earlier.findings, *(each for each in detected if each.is_open)], reviewer)
    claims = leave_to_ci(claims, prepared.ci, subject.gates)
    claims = await apply_learning(claims, reviewer)
    checked = await meta_review(claims, reviewer)
    checked = await second_look(checked, reviewer)
    checked = await apply_dismissals(checked, reviewer)
    tracked = await asyncio.to_thread(take_in, earlier.findings, claims, checked, subject) + detected
    suppressed = (finding for finding in (*checked, *dismissed) if finding.suppressed)
    usage = meter.usage(time.monotonic() - began)
    return Review(conclude(reviewer, found, replace(earlier, findings=tracked), suppressed, usage), tracked)
