"""What the stages of one review share: the prepared context, the tools and the meter."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from bot.domain.report import Verification
from bot.llm.conversation import Conversation
from bot.llm.meter import Meter
from bot.llm.model import Tier
from bot.review.context import Batch, halve, prepare_batches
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

    async def replace_refused(self, number: int) -> range:
        """Hands a refused batch's files to new batches, if anything is left to try, and returns their numbers.

        The old one keeps its prefix, for checking what it had found by then.
        """
        batch = self.batches[number]
        if len(batch.paths) > 1:
            successors = await asyncio.to_thread(halve, batch, self.subject, self.prepared, self.masks)
        elif self.meter.has_fallback and batch.strategy.tier is not Tier.FALLBACK:
            successors = [replace(batch, strategy=replace(batch.strategy, tier=Tier.FALLBACK))]
        else:
            return range(0)
        self.batches[number] = replace(batch, files=())
        self.batches.extend(successors)
        return range(len(self.batches) - len(successors), len(self.batches))
