"""Taking up a round whose last attempt was cut short, without paying again for the answers that it got."""

import asyncio
import math
from dataclasses import replace

from bot.llm.meter import Meter
from bot.review.redaction import redacted
from bot.review.subject import Subject
from bot.store import journal
from bot.store.journal import Inputs, Purpose
from bot.store.rounds import Round
from workers.steps.allowance import Journal, open_meter
from workers.steps.desk import Desk


async def pin_inputs(desk: Desk, round_: Round, subject: Subject) -> Subject:
    """Gives `subject` the description and the CI results that the round's stored answers rest on.

    Any difference in the prompt would make every request a new one. The policy and what people have decided are
    not pinned: those are worth paying again for.
    """
    inputs = await asyncio.to_thread(redacted, Inputs(intent=subject.intent, checks=subject.checks))
    async with desk.work.write() as tx:
        inputs = await journal.pin(tx, round_.id, inputs)
    return replace(subject, intent=inputs.intent, checks=inputs.checks)


async def open_replaying_meter(
    desk: Desk, round_: Round, outsider: bool, purpose: Purpose = Purpose.REVIEW, cap: float = math.inf
) -> Meter:
    """A meter that stores its calls in the round's journal, and begins with those that are there."""
    async with desk.work.read() as tx:
        calls = await journal.calls(tx, round_.id, purpose)
    return open_meter(desk, outsider, cap, Journal(round_.id, purpose, calls))
