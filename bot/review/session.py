"""What the stages of one review share: the prepared batches, the meter, and one way to have findings ruled on."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bot.changes.git import GitError
from bot.domain.finding import Finding, Proof, Severity, Stage
from bot.domain.phrases import count
from bot.domain.report import Verification
from bot.lifecycle.states import FindingLifecycle
from bot.llm.budget import Meter
from bot.llm.conversation import Conversation
from bot.llm.model import ModelError, Tier
from bot.llm.prompts import render
from bot.policy.exemplars import Exemplar, ExemplarType, exemplar_named
from bot.review.inputs import Preprocessed, ReviewInput
from bot.review.listing import Masks
from bot.review.prompt import ReviewBatch, halve_batch, prepare_batches
from bot.review.quotes import Quotes
from bot.review.tools import ReadingTools, Ruling, read_rulings

READING_TURNS = 6


@dataclass(frozen=True)
class ReviewSession:
    inputs: ReviewInput
    preprocessed: Preprocessed
    batches: list[ReviewBatch]
    quotes: Quotes
    masks: Masks
    meter: Meter
    progress: Callable[[str], None]
    verification: list[Verification] = field(default_factory=list)
    known: list[FindingLifecycle] = field(default_factory=list)
    """What a new finding may repeat: the earlier findings as the recheck left them, and the open detected ones."""

    @classmethod
    def prepare(
        cls, inputs: ReviewInput, preprocessed: Preprocessed, meter: Meter, progress: Callable[[str], None]
    ) -> Self:
        masks = Masks(inputs.change, inputs.prior.pushed)
        quotes = Quotes(inputs.change, preprocessed.fresh if inputs.prior.patches else (), masks)
        return cls(inputs, preprocessed, prepare_batches(inputs, preprocessed, masks), quotes, masks, meter, progress)

    def conversation(self, stage: str, tier: Tier, batch: int, reading_turns: int) -> Conversation:
        thinking, tools = self.batches[batch].strategy.thinking, ReadingTools(self.inputs.change, self.masks)
        return Conversation(self.meter, stage, tier, thinking, self.batches[batch].prefix, tools.answer, reading_turns)

    async def replace_refused(self, number: int) -> range:
        """Hands a refused batch's files to new batches, if anything is left to try, and returns their numbers.

        The old one keeps its prefix, for checking what it had found by then.
        """
        batch = self.batches[number]
        if len(batch.paths) > 1:
            successors = await asyncio.to_thread(halve_batch, batch, self.inputs, self.preprocessed, self.masks)
        elif self.meter.has_fallback and batch.strategy.tier is not Tier.FALLBACK:
            successors = [replace(batch, strategy=replace(batch.strategy, tier=Tier.FALLBACK))]
        else:
            return range(0)
        self.batches[number] = replace(batch, files=())
        self.batches.extend(successors)
        return range(len(self.batches) - len(successors), len(self.batches))


async def check_findings(
    findings: Sequence[Finding],
    due: Callable[[Finding], bool],
    apply: Callable[[Finding, Ruling], Finding],
    session: ReviewSession,
    stage: Stage,
    tier: Tier,
    **values: Any,
) -> list[Finding]:
    """Applies the model's ruling to each finding that is due. One that gets no ruling stands as it was."""
    asked = [finding for finding in findings if not finding.suppressed and due(finding)]
    if not asked:
        return list(findings)
    rulings, error = await ask_and_record(asked, session, stage, tier, **values)

    def settle(finding: Finding) -> Finding:
        if finding not in asked:
            return finding
        ruling = rulings.get(finding.id)
        return apply(finding, ruling) if ruling else finding.noted(stage, f"Not checked. {error}")

    return await asyncio.to_thread(lambda: list(map(settle, findings)))


async def ask_and_record(
    findings: Sequence[Finding], session: ReviewSession, stage: Stage, tier: Tier, **values: Any
) -> tuple[dict[str, Ruling], ModelError | None]:
    """Asks the stage's own question, and notes for the report how many findings got no answer."""
    session.progress(f"Checking {count(len(findings), 'finding')} ({stage})")
    rulings, error = await ask_for_rulings(findings, session, stage, tier, stage.value, **values)
    if unchecked := len(findings) - len(rulings):
        error = error or ModelError("The model left some findings out.")
    problem = str(error) if error else None
    session.verification.append(Verification(stage=stage, checked=len(rulings), unchecked=unchecked, problem=problem))
    return rulings, error


async def ask_for_rulings(
    findings: Sequence[Finding], session: ReviewSession, stage: Stage, tier: Tier, template: str, **values: Any
) -> tuple[dict[str, Ruling], ModelError | None]:
    """Returns the model's rulings by finding id, and what went wrong if anything did.

    Each batch's findings are checked in a conversation that starts with that batch's prefix.
    """

    async def about(batch: int) -> Mapping[str, Ruling] | ModelError:
        named = {f"F{n}": finding for n, finding in enumerate((f for f in findings if f.batch == batch), 1)}
        conversation = session.conversation(stage, tier, batch, READING_TURNS)
        try:
            reports = await conversation.ask(render(template, findings=named, **values), "report_verdicts")
        except ModelError as error:
            return error
        return {named[name].id: ruling for name, ruling in read_rulings(reports).items() if name in named}

    rulings: dict[str, Ruling] = {}
    problem = None
    for result in await asyncio.gather(*map(about, sorted({finding.batch for finding in findings}))):
        if isinstance(result, ModelError):
            problem = result
        else:
            rulings |= result
    return rulings, problem


def lower_severity(finding: Finding, ruling: Ruling, exemplars: Sequence[Exemplar]) -> Severity | None:
    """Returns the severity that a `downgrade` comes to, or None if it lowers nothing.

    That is one step down if the ruling names none, and never below what the finding's house rule states.
    """
    rule = exemplar_named(finding.exemplar, exemplars)
    floor = (rule and rule.stated_severity(finding.severity)) or Severity.SUGGESTION
    lower = list(Severity)[finding.severity.rank + 1 : floor.rank + 1]
    if ruling.severity is None:
        return next(iter(lower), None)
    return next((severity for severity in reversed(lower) if severity.at_least(ruling.severity)), None)


def may_overrule(
    ruling: Ruling, category: str, path: str, exemplars: Sequence[Exemplar], *, protected: bool, proven: bool
) -> bool:
    """Whether an objection to a finding counts.

    Against a `protected` one it needs a checked quote (`proven`), or a committed false-positive exemplar of its
    category. An exemplar never speaks for a file outside its `paths`.
    """
    cited = exemplar_named(ruling.exemplar, exemplars)
    if proven or not cited:
        return proven or not protected
    covers = cited.type is ExemplarType.FALSE_POSITIVE and cited.category == category and not cited.builtin
    return cited.applies_to(path) and (covers or not protected)


def proof_in(ruling: Ruling, finding: Finding, quotes: Quotes) -> Proof | None:
    """Returns the code that the ruling quotes, if that may overrule the finding."""
    try:
        proof = Proof(file=quotes.resolve(ruling.quote_file or finding.file), quote=ruling.quote or "")
        return proof if quotes.proves(proof, finding) else None
    except GitError:
        return None


def reason_of(ruling: Ruling) -> str:
    return (ruling.reason or "").strip() or "No reason was given."
