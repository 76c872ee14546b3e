"""The find stage: the review model reads every batch, lists all that it can show, and sweeps for what it missed."""

import asyncio
from dataclasses import dataclass, field

from bot.changes.git import GitError
from bot.domain.finding import Finding, Severity, Stage
from bot.domain.phrases import count
from bot.domain.report import Brief
from bot.llm.conversation import Conversation, ToolResult
from bot.llm.model import Json, ModelError, RefusalError, Tier
from bot.llm.prompts import render, say
from bot.review.batches import Strategy
from bot.review.identity import resemblance
from bot.review.inputs import ReviewInput
from bot.review.session import ReviewSession
from bot.review.tools import FinderAnswer, read_findings

MAX_CONCURRENT_BATCHES = 6
# Near the cap no batch begins, so that those under way can finish and their findings can still be checked.
SHARES_OF_CAP = (0.8, 0.9)
MIN_CORRECTION_RESEMBLANCE = 0.6
REPORT_TOOL = "report_findings"


@dataclass
class FindResult:
    briefs: list[Brief] = field(default_factory=list)
    """One for each batch."""
    findings: list[Finding] = field(default_factory=list)
    unread: dict[str, ModelError] = field(default_factory=dict)
    """Why, by path."""
    stalled: bool = False
    """See `Report.stalled`."""


@dataclass(frozen=True)
class _BatchResult:
    batch: int
    answers: list[FinderAnswer]
    """One for each finder."""
    error: ModelError | None


async def find(session: ReviewSession) -> FindResult:
    """Reads every batch, several at a time, and gathers the findings, the briefs and the files that went unread."""
    reader = _BatchReader(session)
    batches = [number for number, batch in enumerate(session.batches) if batch.files]
    async with asyncio.TaskGroup() as group:
        runs = [group.create_task(reader.read_batch(number)) for number in batches]
    found = FindResult()
    for result in (result for run in runs for result in run.result()):
        found.findings += (finding for answer in result.answers for finding in answer.findings)
        if paths := session.batches[result.batch].paths:  # it has none if it was refused and read again
            briefs = [answer.brief for answer in reversed(result.answers)]  # the last finder has the lens of intent
            found.briefs.append(next((brief for brief in briefs if brief.summary), briefs[0]))
            found.unread |= dict.fromkeys(paths, result.error) if result.error else {}
    if found.unread:
        read_nothing = all(file.path in found.unread for file in session.preprocessed.fresh)
        # A file that has left the change shows only against the head that still had it.
        found.stalled = read_nothing or not found.unread.keys() <= session.inputs.change.by_path.keys()
    return found


def finder_task(inputs: ReviewInput, strategy: Strategy, finder: str) -> str:
    """Renders the task that follows the batch in a finder's first request."""
    if inputs.backtest_rules:
        return render("backtest-rules", rules=inputs.backtest_rules)
    return render(
        "find",
        lenses=strategy.finders[finder],
        reading_turns=strategy.reading_turns,
        later=bool(inputs.prior.patches),
        earlier=inputs.prior,
        brief=inputs.prior.brief,
        focus=inputs.focus,
    )


class _BatchReader:
    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._slots = asyncio.Semaphore(MAX_CONCURRENT_BATCHES)
        self._shared_prefix_cached = asyncio.Event()
        self._stopped_by: ModelError | None = None
        self._planned, self._done = len(session.batches), 0

    async def read_batch(self, batch: int) -> list[_BatchResult]:
        """Reads a batch once there is a free slot, and the first batch has put the shared prefix in the cache."""
        async with self._slots:
            if batch:
                await self._shared_prefix_cached.wait()
            self._report_progress()
            results = await self._read_splitting_refusals(batch)
        self._done += 1
        self._report_progress()
        return results

    async def _read_splitting_refusals(self, batch: int) -> list[_BatchResult]:
        """Reads a batch. If it is refused, reads its halves, and a single file with the fallback model."""
        results = [await self._read(batch)]
        if isinstance(results[0].error, RefusalError):
            for successor in await self._session.replace_refused(batch):
                results += await self._read_splitting_refusals(successor)
        return results

    async def _read(self, batch: int) -> _BatchResult:
        runs, strategy = [], self._session.batches[batch].strategy
        async with asyncio.TaskGroup() as group:
            for finder in strategy.finders:
                conversation = self._session.conversation(Stage.FIND, strategy.tier, batch, strategy.reading_turns)
                conversation.shares, conversation.falls_back = SHARES_OF_CAP, False
                runs.append(group.create_task(self._run_finder(conversation, batch, finder)))
                await conversation.started.wait()
                self._shared_prefix_cached.set()
        results = [run.result() for run in runs]
        error = max((error for _, error in results if error), key=lambda error: error.general, default=None)
        return _BatchResult(batch, [answer for answer, _ in results], error)

    async def _run_finder(
        self, conversation: Conversation, batch: int, finder: str
    ) -> tuple[FinderAnswer, ModelError | None]:
        """Runs one finder through its passes.

        If a later request fails, what was reported before stands beside the error.
        """
        passes: dict[Stage, FinderAnswer] = {}
        failure, strategy = self._stopped_by, self._session.batches[batch].strategy
        try:
            for stage in () if failure else strategy.passes:
                conversation.stage = stage
                passes[stage] = read_findings(await self._ask(conversation, strategy, finder))
                passes[stage] = await self._with_corrections(conversation, passes[stage])
                if passes[stage].malformed:
                    raise ModelError("Part of the model's answer was malformed.")
        except ModelError as error:
            failure = error
            if error.general and strategy.tier is not Tier.FALLBACK:
                self._stopped_by = error
        finally:
            conversation.started.set()
        findings = [
            finding.but(batch=batch, finder=finder, found_in=stage)
            for stage, answer in passes.items()
            for finding in answer.findings
        ]
        return FinderAnswer(passes[Stage.FIND].brief if passes else Brief(), findings), failure

    async def _ask(self, conversation: Conversation, strategy: Strategy, finder: str) -> list[Json]:
        """Asks for the findings of the conversation's present pass.

        The sweep goes on in the same conversation, where all that was read is in the cache.
        """
        if conversation.stage == Stage.SWEEP:
            return await conversation.follow_up(ToolResult(render("sweep")), REPORT_TOOL)
        return await conversation.ask(finder_task(self._session.inputs, strategy, finder), REPORT_TOOL)

    async def _with_corrections(self, conversation: Conversation, first: FinderAnswer) -> FinderAnswer:
        """Sends the misquoted and the malformed findings back to the model once, and takes in its corrections."""
        misses = await asyncio.to_thread(self._misquoted, first.findings)
        if not misses and not first.malformed:
            return first
        objection = ToolResult(say("objection", misses, first.malformed), is_error=True)
        return _combined(first, misses, read_findings(await conversation.follow_up(objection, REPORT_TOOL)))

    def _misquoted(self, findings: list[Finding]) -> list[Finding]:
        try:
            return [finding for finding in findings if not self._session.quotes.locate(finding)]
        except GitError:
            return []  # grounding reads those files again

    def _report_progress(self) -> None:
        batches, files = self._planned, len({file.path for file in self._session.preprocessed.fresh})
        parts = f": {self._done} of {batches} parts done" if batches > 1 else ""
        self._session.progress(f"Reviewing {count(files, 'file')}{parts}")


def _combined(first: FinderAnswer, misses: list[Finding], second: FinderAnswer) -> FinderAnswer:
    """Joins an answer and its corrections.

    A malformed finding that does not come back leaves the answer malformed: it may have been true.
    """
    new = [finding for finding in second.findings if finding not in first.findings]
    findings = [finding for finding in first.findings if finding not in misses or not _corrected(finding, new)] + new
    made_good = _above_suggestions(findings) - _above_suggestions(first.findings) >= first.unreadable
    lost = [] if made_good and len(findings) >= first.meant else first.malformed
    return FinderAnswer(first.brief if first.brief.summary else second.brief, findings, second.malformed or lost)


def _above_suggestions(findings: list[Finding]) -> int:
    """Counts the findings above a suggestion. A new suggestion cannot stand in for what may have been a critical."""
    return sum(finding.severity is not Severity.SUGGESTION for finding in findings)


def _corrected(miss: Finding, new: list[Finding]) -> bool:
    return any(again.title == miss.title or resemblance(again, miss) >= MIN_CORRECTION_RESEMBLANCE for again in new)
