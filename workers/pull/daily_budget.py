"""Meters a pull request's model calls against its repository's daily caps, and journals their answers.

A run that was cut short replays the journal, so it does not pay again for the answers that it got.
"""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.llm.budget import Meter, ModelCall
from bot.review.inputs import ReviewInput
from bot.review.redaction import holds_secret, redacted
from bot.store import counters, review_runs, spending
from bot.store.database import DATABASE_ERRORS
from bot.store.review_runs import CallPurpose, JournalInputs, ReviewRun
from workers.job_context import LeaseLostError
from workers.pull.context import PullContext

RESERVE_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class _RunJournal:
    """Where a meter's calls are stored, in the same transactions as their cost."""

    run_id: int
    purpose: CallPurpose
    earlier: Sequence[ModelCall]


def open_meter(ctx: PullContext, outsider: bool, cap: float = math.inf, journal: _RunJournal | None = None) -> Meter:
    settings, budget = ctx.settings, _DailyBudget(ctx, outsider, journal)
    cap, earlier = min(cap, settings.max_dollars_per_review), journal.earlier if journal else ()
    return Meter(ctx.services.model, cap, settings.model_prices, budget, earlier)


async def open_journaled_meter(
    ctx: PullContext, run: ReviewRun, outsider: bool, purpose: CallPurpose = CallPurpose.REVIEW, cap: float = math.inf
) -> Meter:
    """Returns a meter that stores its calls in the run's journal, and begins with those that are there."""
    async with ctx.read() as tx:
        calls = await review_runs.journaled_calls(tx, run.id, purpose)
    return open_meter(ctx, outsider, cap, _RunJournal(run.id, purpose, calls))


async def pin_inputs(ctx: PullContext, run: ReviewRun, inputs: ReviewInput) -> ReviewInput:
    """Returns the inputs with the description and the CI results that the run's stored answers rest on.

    Any difference in the prompt would make every request a new one. The policy and what people have decided are not
    pinned: those are worth paying again for.
    """
    pinned = await asyncio.to_thread(redacted, JournalInputs(intent=inputs.intent, checks=inputs.checks))
    async with ctx.write() as tx:
        pinned = await review_runs.pin_inputs(tx, run.id, pinned)
    return replace(inputs, intent=pinned.intent, checks=pinned.checks)


@dataclass(frozen=True)
class _DailyBudget:
    ctx: PullContext
    outsider: bool
    journal: _RunJournal | None

    async def reserve(self, call: ModelCall) -> int:
        while True:  # the calls that hold the room may be in other processes, so there is no event to wait for
            try:
                reservation = await self._try_to_reserve(call)
            except DATABASE_ERRORS:
                await self.ctx.job.wait_for_database()
                reservation = await self._try_to_reserve(call)
            if reservation:
                return reservation
            await asyncio.sleep(RESERVE_RETRY_SECONDS)

    async def settle(self, reservation: int, call: ModelCall | None) -> None:
        """Records a call's cost. A reply for the journal waits for the database; what is not settled stays reserved."""
        holds = await asyncio.to_thread(holds_secret, call.reply.content if call and call.reply else None)
        if call and holds:
            call = replace(call, reply=None)  # the API takes back no edited reply, so it would be asked for again
        try:
            await self._settle(reservation, call)
        except DATABASE_ERRORS:
            if self.journal and call and call.reply:
                with suppress(LeaseLostError):
                    await self.ctx.job.wait_for_database()
                with suppress(*DATABASE_ERRORS):
                    await self._settle(reservation, call)

    async def _settle(self, reservation: int, call: ModelCall | None) -> None:
        """Stores the cost, also when the job is no longer ours, since the money is spent all the same."""
        async with self.ctx.services.db.write() as tx:
            if await spending.settle(tx, reservation, call.usage.dollars if call else 0):
                if self.journal:
                    await review_runs.end_call(tx, reservation, call)
                await counters.add(tx, counters.cost(call.usage) if call else {})

    async def _try_to_reserve(self, call: ModelCall) -> int | None:
        """Reserves a call's cost under the job's lease. None if there may be room once the running calls have ended."""
        settings, repository, pull = self.ctx.settings, self.ctx.repository.id, self.ctx.stored.id
        async with self.ctx.write() as tx:
            reservation = await spending.reserve_within_caps(
                tx,
                settings,
                repository,
                pull,
                call.usage.dollars,
                self.outsider,
                self.journal.run_id if self.journal else None,
            )
            if reservation and self.journal:
                await review_runs.begin_call(tx, self.journal.run_id, self.journal.purpose, reservation, call)
            return reservation
