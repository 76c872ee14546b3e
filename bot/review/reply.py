"""Answering a question about one finding, from the code."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.lifecycle.threads import Thread
from bot.llm.meter import Meter
from bot.llm.model import Tier
from bot.llm.prompts import render
from bot.review.checking import READING_TURNS
from bot.review.notebook_lines import in_cells
from bot.review.preprocess import preprocess
from bot.review.redaction import redacted, reported_passwords
from bot.review.reviewer import Reviewer
from bot.review.subject import Subject

MOST_REMARKS = 12


@dataclass(frozen=True)
class Remark:
    login: str
    text: str
    ours: bool = False


async def answer(subject: Subject, thread: Thread, remarks: Sequence[Remark], meter: Meter) -> str:
    """The last remark is the question. Raises ModelError if there is no answer."""

    def brief() -> Reviewer:
        prepared = preprocess(subject)
        concerned = tuple(file for file in prepared.reviewed if file.path == thread.finding.file)
        return Reviewer.brief(subject, replace(prepared, fresh=concerned), meter, lambda _: None)

    reviewer = await asyncio.to_thread(brief)
    finding = await asyncio.to_thread(in_cells, thread.finding, subject.change)
    line = finding.line
    shows_it = (n for n, b in enumerate(reviewer.batches) if any(line == x.new for f in b.files for x in f.lines))
    conversation = reviewer.conversation("reply", Tier.REVIEW, next(shows_it, 0), READING_TURNS)
    task = render("reply", findings={"Your finding": finding}, state=thread.status, remarks=remarks[-MOST_REMARKS:])
    said = await conversation.chat(task)
    return await asyncio.to_thread(lambda: redacted(said, reported_passwords([finding], subject.change.head)))
