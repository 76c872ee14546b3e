"""One review's use of the model: every attempt is reserved before it is made, and counted after."""

import asyncio
import hashlib
import json
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.domain.report import Interruption, StageUsage, Tokens, Usage
from bot.llm.model import CUT_OFF, Model, ModelError, PassingFault, RateLimited, Reply, Request, Tier
from bot.llm.prices import dollars
from bot.settings import Price

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 60
BYTES_PER_TOKEN = 2.5  # code runs to about 3.5; reserving too much is the safe mistake
SMALLEST_ANSWER_TOKENS = 4_000


@dataclass(frozen=True)
class Call:
    digest: str
    """Of the request, as it was asked for."""
    usage: StageUsage
    """Until the call has ended, the most that it can cost."""
    reply: Reply | None = None


class Allowance(Protocol):
    """A cap that this review shares with others. It hears of each call before it is made, and when it has ended."""

    async def reserve(self, call: Call) -> int:
        """Raises ModelError if there is no room."""
        ...

    async def settle(self, reservation: int, call: Call | None) -> None:
        """`call` is None if nothing was used."""
        ...


@dataclass(frozen=True)
class _Reservation:
    request: Request
    dollars: float
    shared: int | None
    shortened_by: ModelError | None
    """The cap that left less room for the answer than was asked for."""


class Meter:
    def __init__(
        self,
        model: Model,
        cap: float,
        prices: Mapping[str, Price],
        allowance: Allowance | None = None,
        journal: Sequence[Call] = (),
    ) -> None:
        """`journal` has the calls of a review that was cut short. They count as spent, and their replies are reused.

        Of two replies to one request the later call's is used, since the conversation went on from that one.
        """
        self._allowance = allowance
        self._model = model
        self._cap = cap
        self._prices = prices
        self._calls = [call.usage for call in journal]
        self._replies = {call.digest: call.reply for call in journal if call.reply}
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    async def send(self, request: Request, share: float, on_start: Callable[[], None]) -> Reply:
        """Sends a request, provided that the review stays within `share` of its cap whatever the answer's length."""
        digest = self._digest(request)
        if stored := self._replies.get(digest):
            return stored  # without `on_start`, since this puts nothing in the prompt cache
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return await self._attempt(request, digest, share, on_start)
            except RateLimited as limit:  # the model's queue has waited already
                raise ModelError(str(limit), interruption=Interruption.OUTAGE) from None
            except PassingFault as fault:
                cause = fault
            wait = cause.retry_after if cause.retry_after is not None else random.uniform(0.25, 0.5) * 2**attempt
            if attempt == ATTEMPTS or wait > LONGEST_WAIT_SECONDS:
                break
            await asyncio.sleep(wait)
        raise ModelError(f"{cause.service} is not answering ({cause}).", interruption=Interruption.OUTAGE)

    def usage(self, seconds: float) -> Usage:
        stages: dict[tuple[str, str], list[StageUsage]] = {}
        for call in self._calls:
            stages.setdefault((call.stage, call.model), []).append(call)
        return Usage(
            calls=len(self._calls),
            tokens=sum((call.tokens for call in self._calls), Tokens()),
            dollars=round(self._spent, 6),
            seconds=round(seconds, 2),
            stages=tuple(map(_total, stages.values())),
        )

    @property
    def has_fallback(self) -> bool:
        return bool(self._model.name(Tier.FALLBACK))

    @property
    def _spent(self) -> float:
        return sum(call.dollars for call in self._calls)

    def _digest(self, request: Request) -> str:
        return hashlib.sha256(json.dumps([self._model.name(request.tier), vars(request)]).encode()).hexdigest()

    async def _attempt(self, request: Request, digest: str, share: float, on_start: Callable[[], None]) -> Reply:
        reservation = await self._reserve(request, digest, share)
        used: list[Tokens] = []
        finished = None
        began = time.monotonic()

        def on_usage(tokens: Tokens) -> None:
            used.append(tokens)
            on_start()

        try:
            reply = await self._model.send(reservation.request, on_usage)
            if reply.stop_reason == CUT_OFF and reservation.shortened_by:
                raise reservation.shortened_by
            finished = reply
        finally:
            call = Call(digest, self._count(request, used[-1], time.monotonic() - began), finished) if used else None
            self._release(reservation.dollars)
            if self._allowance and reservation.shared is not None:
                await self._allowance.settle(reservation.shared, call)
        return reply

    async def _reserve(self, request: Request, digest: str, share: float) -> _Reservation:
        """Near a cap, the answer gets less room before the request is given up."""
        prompt = Tokens(cache_write=int(request.size / BYTES_PER_TOKEN))
        answer, refusal = request.max_tokens, None
        while True:
            worst = self._price(request, prompt.but(output=answer))
            try:
                shared = await self._hold(Call(digest, self._usage(request, Tokens(), worst, 0)), share)
            except ModelError as error:
                if answer <= SMALLEST_ANSWER_TOKENS:
                    raise
                answer, refusal = max(answer // 2, SMALLEST_ANSWER_TOKENS), error
            else:
                return _Reservation(replace(request, max_tokens=answer), worst, shared, refusal)

    async def _hold(self, call: Call, share: float) -> int | None:
        dollars = call.usage.dollars
        while self._spent + sum(self._reserved) + dollars > self._cap * share:
            if not self._reserved:
                raise self._cap_reached()
            self._settled.clear()
            await self._settled.wait()  # most calls cost far less than they reserve
        self._reserved.append(dollars)
        try:
            return await self._allowance.reserve(call) if self._allowance else None
        except BaseException:
            self._release(dollars)
            raise

    def _release(self, dollars: float) -> None:
        self._reserved.remove(dollars)
        self._settled.set()

    def _cap_reached(self) -> ModelError:
        """Not general: a smaller request may still fit."""
        return ModelError(
            f"The review stopped at its spending cap of ${self._cap:.2f} (KEENEYE_MAX_DOLLARS_PER_REVIEW)."
        )

    def _price(self, request: Request, tokens: Tokens) -> float:
        return dollars(self._model.name(request.tier), tokens, self._prices)

    def _count(self, request: Request, tokens: Tokens, seconds: float) -> StageUsage:
        call = self._usage(request, tokens, self._price(request, tokens), seconds)
        self._calls.append(call)
        return call

    def _usage(self, request: Request, tokens: Tokens, cost: float, seconds: float) -> StageUsage:
        model = self._model.name(request.tier)
        return StageUsage(stage=request.stage, model=model, calls=1, tokens=tokens, dollars=cost, seconds=seconds)


def _total(calls: list[StageUsage]) -> StageUsage:
    return calls[0].but(
        calls=len(calls),
        tokens=sum((call.tokens for call in calls), Tokens()),
        dollars=round(sum(call.dollars for call in calls), 6),
        seconds=round(sum(call.seconds for call in calls), 2),
    )
