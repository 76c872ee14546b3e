"""Answering a question or a disagreement about one finding, from the code."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.domain.finding import Finding
from bot.lifecycle.findings import Basis
from bot.lifecycle.threads import Thread
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render
from bot.review.answers import Decision, read_rulings
from bot.review.basis import bases_of
from bot.review.checking import READING_TURNS, proof_in
from bot.review.notebook_lines import in_cells
from bot.review.preprocess import preprocess
from bot.review.redaction import redacted, reported_passwords
from bot.review.reviewer import Reviewer
from bot.review.subject import Remark, Subject

MAX_REMARKS = 12


@dataclass(frozen=True)
class Answer:
    text: str
    conceded: Finding | None = None
    """The finding, if the model holds that it was wrong. It has a proof only if the quote against it was checked."""
    basis: Basis | None = None


async def answer(subject: Subject, thread: Thread, remarks: Sequence[Remark], meter: Meter) -> Answer:
    """Answers the last remark. Raises ModelError if there is no answer."""

    def brief() -> Reviewer:
        prepared = preprocess(subject)
        concerned = tuple(file for file in prepared.reviewed if file.path == thread.finding.file)
        return Reviewer.brief(subject, replace(prepared, fresh=concerned), meter, lambda _: None)

    reviewer = await asyncio.to_thread(brief)
    finding = await asyncio.to_thread(in_cells, thread.finding, subject.change)
    line = finding.line
    shows_it = (n for n, b in enumerate(reviewer.batches) if any(line == x.new for f in b.files for x in f.lines))
    conversation = reviewer.conversation("reply", Tier.REVIEW, next(shows_it, 0), READING_TURNS)
    task = render(
        "reply",
        findings={"F1": finding},
        state=thread.status,
        may_withdraw=thread.tracked.can_be_withdrawn,
        needs_quote=thread.tracked.claim.is_serious(subject.gates),
        remarks=remarks[-MAX_REMARKS:],
    )
    prose, reports = await conversation.chat(task, "report_verdicts")
    ruling = read_rulings(reports).get("F1")
    if not (text := (ruling and (ruling.reason or "").strip()) or prose):
        raise ModelError("The model gave no answer.")
    passwords = await asyncio.to_thread(reported_passwords, [finding], subject.change.head)
    text = redacted(text, passwords)
    if ruling and ruling.decision is Decision.REJECT and thread.tracked.can_be_withdrawn:
        proof = redacted(await asyncio.to_thread(proof_in, ruling, finding, reviewer.quotes), passwords)
        conceded, watched = thread.finding.but(proof=proof), {finding.id: thread.tracked.settled.basis or ()}
        bases = await asyncio.to_thread(bases_of, [conceded], subject.change.head, watched)
        return Answer(text, conceded, bases[finding.id])
    return Answer(text)
