"""A review, from a change to a Report. The App, the command line and the evaluation all come through here."""

import asyncio
import time
from collections.abc import Callable

from bot.domain.report import Report
from bot.llm.meter import Meter
from bot.review.find import find
from bot.review.ground import ground
from bot.review.learning import apply_lessons
from bot.review.meta_review import meta_review
from bot.review.preprocess import preprocess
from bot.review.recheck import recheck
from bot.review.repeats import merge_repeats
from bot.review.reviewer import Reviewer
from bot.review.second_look import look_again, second_look
from bot.review.subject import Subject
from bot.review.threshold import threshold
from bot.review.verdict import conclude, preprocessed_only


async def review(subject: Subject, meter: Meter | None, progress: Callable[[str], None] = lambda _: None) -> Report:
    """Without a `meter`, only the preprocessor runs. A model's failure is never raised: the Report tells of it."""
    began = time.monotonic()
    progress("Reading the change")
    prepared = await asyncio.to_thread(preprocess, subject)
    if meter is None:
        return preprocessed_only(subject, prepared, time.monotonic() - began)

    reviewer = await asyncio.to_thread(Reviewer.brief, subject, prepared, meter, progress)
    found = await find(reviewer)
    earlier = await recheck(reviewer, found.stalled)
    findings = await asyncio.to_thread(ground, found.findings, reviewer.quotes, subject.earlier.findings)
    findings = threshold(findings, subject, prepared, earlier)
    findings, earlier = await merge_repeats(findings, earlier, reviewer)
    findings = await asyncio.to_thread(apply_lessons, findings, subject.lessons_in_force)
    findings = await meta_review(findings, reviewer)
    findings = await second_look(findings, reviewer)
    earlier = earlier if found.stalled else await look_again(earlier, reviewer)
    usage = meter.usage(time.monotonic() - began)
    return conclude(subject, prepared, found, findings, earlier, tuple(reviewer.verification), usage)
