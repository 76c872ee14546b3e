"""Prices tokens, and keeps a review within its cap: every attempt is reserved before it is made, and counted after."""

import asyncio
import hashlib
import json
import random
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.domain.report import Interruption, StageUsage, TokenCounts, Usage
from bot.llm.model import CUT_OFF, Model, ModelError, ModelRateLimitError, Reply, Request, Tier, TransientError
from bot.settings import Price

OPUS = Price(input=4, output=20, cache_write=5, cache_read=0.2)
HAIKU = Price(input=0.1, output=0.5, cache_write=0.125, cache_read=0.01)
HAIKU_LONG = Price(input=0.5, output=2.5, cache_write=0.625, cache_read=0.05)
HAIKU_LONG_FROM = 100_000
REGIONAL_PREMIUM = 1.1
_NO_MINOR = r"(?!-\d\b)"
# The first that matches a model's name counts.
_BY_NAME = {
    f"(fable|mythos)-5{_NO_MINOR}": Price(input=10, output=50, cache_write=12.5, cache_read=1),
    "fable|mythos": Price(input=10, output=50, cache_write=12.5, cache_read=0.25),
    f"opus-(4|5{_NO_MINOR})": Price(input=5, output=25, cache_write=6.25, cache_read=0.5),
    "sonnet-4": Price(input=3, output=15, cache_write=3.75, cache_read=0.3),
    f"sonnet-5{_NO_MINOR}": Price(input=2, output=10, cache_write=2.5, cache_read=0.2),
    "sonnet": Price(input=2, output=10, cache_write=2.5, cache_read=0.1),
}

MAX_ATTEMPTS = 4
MAX_WAIT_SECONDS = 60
BYTES_PER_TOKEN = 2.5  # code runs to about 3.5; reserving too much is the safe mistake
MIN_ANSWER_TOKENS = 4_000


@dataclass(frozen=True)
class ModelCall:
    digest: str
    """Of the request, as it was asked for."""
    usage: StageUsage
    """Until the call has ended, the most that it can cost."""
    reply: Reply | None = None


class SharedBudget(Protocol):
    """A cap that this review shares with others. It hears of each call before it is made, and when it has ended."""

    async def reserve(self, call: ModelCall) -> int:
        """Books the most that a call can cost, and returns the reservation. Raises ModelError if there is no room."""
        ...

    async def settle(self, reservation: int, call: ModelCall | None) -> None:
        """Replaces a reservation by what the call did cost. `call` is None if nothing was used."""
        ...


@dataclass(frozen=True)
class _Reservation:
    request: Request
    dollars: float
    shared: int | None
    shortened_by: ModelError | None
    """The cap that left less room for the answer than was asked for."""


class Meter:
    """Sends one review's requests within its spending cap, retries those that fail, and counts what they cost."""

    def __init__(
        self,
        model: Model,
        cap: float,
        prices: Mapping[str, Price],
        shared_budget: SharedBudget | None = None,
        journal: Sequence[ModelCall] = (),
    ) -> None:
        """`journal` has the calls of a review that was cut short. They count as spent, and their replies are reused.

        Of two replies to one request the later call's is used, since the conversation went on from that one.
        """
        self._shared_budget = shared_budget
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
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                return await self._attempt(request, digest, share, on_start)
            except ModelRateLimitError as limit:  # the model's queue has waited already
                raise ModelError(str(limit), interruption=Interruption.OUTAGE) from None
            except TransientError as error:
                cause = error
            wait = cause.retry_after if cause.retry_after is not None else random.uniform(0.25, 0.5) * 2**attempt
            if attempt == MAX_ATTEMPTS or wait > MAX_WAIT_SECONDS:
                break
            await asyncio.sleep(wait)
        raise ModelError(f"{cause.service} is not answering ({cause}).", interruption=Interruption.OUTAGE)

    def usage(self, seconds: float) -> Usage:
        stages: dict[tuple[str, str], list[StageUsage]] = {}
        for call in self._calls:
            stages.setdefault((call.stage, call.model), []).append(call)
        return Usage(
            calls=len(self._calls),
            tokens=sum((call.tokens for call in self._calls), TokenCounts()),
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
        used: list[TokenCounts] = []
        finished = None
        began = time.monotonic()

        def on_usage(tokens: TokenCounts) -> None:
            used.append(tokens)
            on_start()

        try:
            reply = await self._model.send(reservation.request, on_usage)
            if reply.stop_reason == CUT_OFF and reservation.shortened_by:
                raise reservation.shortened_by
            finished = reply
        finally:
            call = (
                ModelCall(digest, self._count(request, used[-1], time.monotonic() - began), finished) if used else None
            )
            self._release(reservation.dollars)
            if self._shared_budget and reservation.shared is not None:
                await self._shared_budget.settle(reservation.shared, call)
        return reply

    async def _reserve(self, request: Request, digest: str, share: float) -> _Reservation:
        """Reserves the most that a request can cost.

        Near a cap, the answer gets less room before the request is given up.
        """
        prompt = TokenCounts(cache_write=int(request.size / BYTES_PER_TOKEN))
        answer, refusal = request.max_tokens, None
        while True:
            worst = self._price(request, prompt.but(output=answer))
            try:
                shared = await self._hold(ModelCall(digest, self._usage(request, TokenCounts(), worst, 0)), share)
            except ModelError as error:
                if answer <= MIN_ANSWER_TOKENS:
                    raise
                answer, refusal = max(answer // 2, MIN_ANSWER_TOKENS), error
            else:
                return _Reservation(replace(request, max_tokens=answer), worst, shared, refusal)

    async def _hold(self, call: ModelCall, share: float) -> int | None:
        dollars = call.usage.dollars
        while self._spent + sum(self._reserved) + dollars > self._cap * share:
            if not self._reserved:
                raise self._cap_reached()
            self._settled.clear()
            await self._settled.wait()  # most calls cost far less than they reserve
        self._reserved.append(dollars)
        try:
            return await self._shared_budget.reserve(call) if self._shared_budget else None
        except BaseException:
            self._release(dollars)
            raise

    def _release(self, dollars: float) -> None:
        self._reserved.remove(dollars)
        self._settled.set()

    def _cap_reached(self) -> ModelError:
        """Returns the error for a request over the cap. It is not general, since a smaller one may still fit."""
        return ModelError(
            f"The review stopped at its spending cap of ${self._cap:.2f} (KEENEYE_MAX_DOLLARS_PER_REVIEW)."
        )

    def _price(self, request: Request, tokens: TokenCounts) -> float:
        return cost_in_dollars(self._model.name(request.tier), tokens, self._prices)

    def _count(self, request: Request, tokens: TokenCounts, seconds: float) -> StageUsage:
        call = self._usage(request, tokens, self._price(request, tokens), seconds)
        self._calls.append(call)
        return call

    def _usage(self, request: Request, tokens: TokenCounts, cost: float, seconds: float) -> StageUsage:
        model = self._model.name(request.tier)
        return StageUsage(stage=request.stage, model=model, calls=1, tokens=tokens, dollars=cost, seconds=seconds)


def cost_in_dollars(model: str, tokens: TokenCounts, overrides: Mapping[str, Price]) -> float:
    if price := overrides.get(model):
        return _cost_at(price, tokens)
    bedrock_regional = "anthropic." in model and "global.anthropic." not in model
    return _cost_at(_list_price(model.lower(), tokens.prompt), tokens) * (REGIONAL_PREMIUM if bedrock_regional else 1)


def _cost_at(price: Price, tokens: TokenCounts) -> float:
    return float(sum(count * getattr(price, kind) for kind, count in tokens)) / 1e6


def _list_price(model: str, prompt_tokens: int) -> Price:
    if "haiku" in model:
        return HAIKU_LONG if prompt_tokens > HAIKU_LONG_FROM else HAIKU
    return next((price for name, price in _BY_NAME.items() if re.search(name, model)), OPUS)


def _total(calls: list[StageUsage]) -> StageUsage:
    return calls[0].but(
        calls=len(calls),
        tokens=sum((call.tokens for call in calls), TokenCounts()),
        dollars=round(sum(call.dollars for call in calls), 6),
        seconds=round(sum(call.seconds for call in calls), 2),
    )
