"""What the stages of one review share: the prepared context, the tools and the meter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from bot.domain.report import Verification
from bot.llm.conversation import Conversation
from bot.llm.meter import Meter
from bot.llm.model import Tier
from bot.review.context import Batch, prepare_batches
from bot.review.masks import Masks
from bot.review.preprocess import Prepared
from bot.review.quotes import Quotes
from bot.review.reading import Reader
from bot.review.subject import Subject


@dataclass(frozen=True)
class Reviewer:
    subject: Subject
    prepared: Prepared
    batches: list[Batch]
    quotes: Quotes
    masks: Masks
    meter: Meter
    progress: Callable[[str], None]
    verification: list[Verification] = field(default_factory=list)

    @classmethod
    def prepare(cls, subject: Subject, prepared: Prepared, meter: Meter, progress: Callable[[str], None]) -> Self:
        masks = Masks(subject.change, subject.earlier.pushed)
        quotes = Quotes(subject.change, prepared.fresh if subject.earlier.patches else (), masks)
        return cls(subject, prepared, prepare_batches(subject, prepared, masks), quotes, masks, meter, progress)

    def conversation(self, stage: str, tier: Tier, batch: int, reading_turns: int) -> Conversation:
        thinking, reader = self.batches[batch].strategy.thinking, Reader(self.subject.change, self.masks)
        return Conversation(self.meter, stage, tier, thinking, self.batches[batch].prefix, reader.answer, reading_turns)
