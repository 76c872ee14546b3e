"""Deals with what people write: answers a question or a disagreement from the code, and reads a reply's stance."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from bot.assets import asset
from bot.changes.change import FileChange
from bot.changes.content import is_notebook
from bot.domain.finding import Finding, Side
from bot.domain.tasks import ThreadPlace
from bot.lifecycle.decisions import EXCUSES, Stance
from bot.lifecycle.states import Basis
from bot.lifecycle.tracking import TrackedFinding
from bot.llm.budget import Meter
from bot.llm.conversation import ask_once
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render
from bot.review.batches import plan_batches
from bot.review.incremental import bases_of
from bot.review.inputs import PriorFindings, Remark, ReviewInput
from bot.review.listing import Masks
from bot.review.notebook_lines import in_cells
from bot.review.redaction import redacted, reported_passwords
from bot.review.session import READING_TURNS, ReviewSession, proof_in
from bot.review.stages.preprocess import preprocess
from bot.review.tools import RulingDecision, read_rulings
from bot.structure.secrets import mask

log = logging.getLogger(__name__)

MAX_REMARKS = 12
MAX_HUNK_LINES = 20
MAX_HUNK_LINE_CHARS = 250

MAX_STANCE_REMARKS = 7
STANCE_ANSWER_TOKENS = 4000


@dataclass(frozen=True)
class ChangeQuestion:
    remarks: Sequence[Remark]
    """The last is the one to answer."""
    place: ThreadPlace | None = None
    """None in the conversation."""


@dataclass(frozen=True)
class ThreadAnswer:
    text: str
    conceded: Finding | None = None
    """The finding, if the model holds that it was wrong. It has a proof only if the quote against it was checked."""
    basis: Basis | None = None


async def answer_about_finding(
    inputs: ReviewInput, thread: TrackedFinding, remarks: Sequence[Remark], meter: Meter
) -> ThreadAnswer:
    """Answers the last remark. Raises ModelError if there is no answer."""

    def prepare() -> ReviewSession:
        preprocessed = preprocess(inputs)
        concerned = tuple(file for file in preprocessed.reviewed if file.path == thread.finding.file)
        return ReviewSession.prepare(inputs, replace(preprocessed, fresh=concerned), meter, lambda _: None)

    session = await asyncio.to_thread(prepare)
    finding = await asyncio.to_thread(in_cells, thread.finding, inputs.change)
    batch = _batch_showing(session, finding.file, finding.side, finding.line)
    conversation = session.conversation("reply", Tier.REVIEW, batch, READING_TURNS)
    task = render(
        "reply",
        findings={"F1": finding},
        state=thread.status,
        may_withdraw=thread.lifecycle.can_be_withdrawn,
        needs_quote=thread.lifecycle.claim.is_serious(inputs.gates),
        remarks=remarks[-MAX_REMARKS:],
    )
    prose, reports = await conversation.chat(task, "report_verdicts")
    ruling = read_rulings(reports).get("F1")
    if not (text := (ruling and (ruling.reason or "").strip()) or prose):
        raise ModelError("The model gave no answer.")
    passwords = await asyncio.to_thread(reported_passwords, [finding], inputs.change.head)
    text = redacted(text, passwords)
    if ruling and ruling.decision is RulingDecision.REJECT and thread.lifecycle.can_be_withdrawn:
        proof = redacted(await asyncio.to_thread(proof_in, ruling, finding, session.quotes), passwords)
        conceded, watched = thread.finding.but(proof=proof), {finding.id: thread.lifecycle.settled.basis or ()}
        bases = await asyncio.to_thread(bases_of, [conceded], inputs.change.head, watched)
        return ThreadAnswer(text, conceded, bases[finding.id])
    return ThreadAnswer(text)


async def answer_about_change(inputs: ReviewInput, question: ChangeQuestion, meter: Meter) -> str:
    """Answers a question outside a finding's thread, and decides nothing. Raises ModelError if there is no answer."""

    def prepare() -> ReviewSession:
        preprocessed = preprocess(inputs)
        shown = _files_to_show(preprocessed.reviewed, question)
        without_prior = replace(inputs, prior=PriorFindings())  # the task lists them, with their lines
        return ReviewSession.prepare(without_prior, replace(preprocessed, fresh=shown), meter, lambda _: None)

    session = await asyncio.to_thread(prepare)
    place = question.place and await asyncio.to_thread(_as_shown, question.place, session.masks)
    batch = _batch_showing(session, place.path, place.side, place.line) if place else 0
    first, *latest = question.remarks
    task = render(
        "question",
        remarks=[first, *latest[1 - MAX_REMARKS :]] if place else question.remarks[-MAX_REMARKS:],
        place=place,
        earlier=inputs.prior,
        brief=inputs.prior.brief,
        partial=len(session.batches) > 1 or session.preprocessed.fresh != session.preprocessed.reviewed,
    )
    text, _ = await session.conversation("reply", Tier.REVIEW, batch, READING_TURNS).chat(task, report_tool="")
    findings = [each.finding for each in inputs.prior.tracked]
    return redacted(text, await asyncio.to_thread(reported_passwords, findings, inputs.change.head))


async def read_stance(finding: Finding, remarks: Sequence[Remark], meter: Meter, dismisses: bool) -> Stance | None:
    """Returns the stance of the last remark, or None if the model failed, answered in prose or could not tell.

    With `dismisses` the remark is the reason of a dismissal, which counts only if it is a reason to leave the code.
    """
    tool = json.loads(asset("prompts/listen/tool.json").read_text("utf-8"))
    system = render("listen/system")
    thread = render("listen/thread", finding=finding, remarks=remarks[-MAX_STANCE_REMARKS:], dismisses=dismisses)
    try:
        calls = await ask_once(
            meter, "listen", Tier.META, "low", system=system, prompt=thread, tool=tool, max_tokens=STANCE_ANSWER_TOKENS
        )
    except ModelError as error:
        log.warning("A reply was not read. %s", error)
        return None
    given = [call.get("stance") for call in calls]
    counted = EXCUSES if dismisses else Stance
    return next((stance for stance in counted if given == [stance]), None)


def _files_to_show(files: tuple[FileChange, ...], question: ChangeQuestion) -> tuple[FileChange, ...]:
    """Picks all files if they fit in a batch, or else the thread's file, those that are named, or the riskiest."""
    if len(batches := plan_batches(files)) <= 1:
        return files
    on_thread = [file for file in files if question.place and file.path == question.place.path]
    asked = question.remarks[-1].text
    named = [file for file in files if file.path in asked] or [file for file in files if basename(file.path) in asked]
    return tuple(on_thread or (plan_batches(named) or batches)[0])


def _as_shown(place: ThreadPlace, masks: Masks) -> ThreadPlace:
    """Returns the place with the end of its hunk, masked as its file is.

    A notebook is shown with other line numbers.
    """
    rows = [row.removesuffix("\r") for row in place.hunk.split("\n") if not row.startswith("@@")]
    code = mask("\n".join(masks.lines(place.path, (row[1:] for row in rows))), place.path).split("\n")
    hunk = [row[:1] + line[:MAX_HUNK_LINE_CHARS] for row, line in zip(rows, code, strict=False)]
    line = None if is_notebook(place.path) else place.line
    return place.model_copy(update={"hunk": "\n".join(hunk[-MAX_HUNK_LINES:]), "line": line})


def _batch_showing(session: ReviewSession, path: str, side: Side, number: int | None) -> int:
    """Returns the batch that holds this line, or else the first."""
    for index, batch in enumerate(session.batches):
        lines = (line for file in batch.files if file.path == path for line in file.lines)
        if number and any(number == (line.new if side is Side.HEAD else line.old) for line in lines):
            return index
    return 0
