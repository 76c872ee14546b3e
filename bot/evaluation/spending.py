"""Everything that was ever spent in one output folder, shared by the processes that write to it."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from bot.domain.errors import InputError
from bot.domain.report import TokenCounts
from bot.llm.budget import BYTES_PER_TOKEN, Meter, cost_in_dollars
from bot.llm.model import Model, ModelError, ModelTimeoutError, Reply, Request, Tier
from bot.settings import Settings

LEDGER_FILE = "spending.jsonl"


@dataclass
class Charge:
    dollars: float = 0


@dataclass
class SpendingLedger:
    """The file of all charges. A request is entered at its worst case first, so a killed process only overcounts."""

    path: Path
    lock: FileLock
    ceiling: float
    _open: int = 0
    _settled: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def spent(self) -> float:
        with self.lock:
            return total_spent(self.path)

    @asynccontextmanager
    async def charging(self, purpose: str, worst: float) -> AsyncIterator[Charge]:
        entry, charge = uuid.uuid4().hex[:12], Charge()
        while not self._reserve(entry, purpose, worst):
            if not self._open:
                raise ModelError(
                    f"The next request could cross the ceiling of ${self.ceiling:.2f}: "
                    f"it may cost ${worst:.2f}, and ${self.spent:.2f} is spent.",
                    general=True,
                )
            self._settled.clear()
            await self._settled.wait()  # most requests cost far less than they reserve
        self._open += 1
        try:
            yield charge
        finally:
            self._open -= 1
            self._settled.set()
            self._append(entry, purpose, charge.dollars)

    def _reserve(self, entry: str, purpose: str, worst: float) -> bool:
        with self.lock:
            if fits := self.spent + worst <= self.ceiling:
                self._append(entry, purpose, worst)
            return fits

    def _append(self, entry: str, purpose: str, amount: float) -> None:
        with self.lock, self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"id": entry, "for": purpose, "dollars": round(amount, 6)}) + "\n")


def total_spent(path: Path) -> float:
    """Adds up a ledger. Of a request's two lines, the later counts."""
    entries: dict[str, float] = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            entry = json.loads(line)
            entries[entry["id"]] = float(entry["dollars"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path}:{number} is damaged, so the spending is unknown. Mend or remove it.") from None
    return sum(entries.values())


@dataclass
class LedgeredModel:
    """A model whose every request goes through the ledger. It notes what a Report would not tell apart."""

    model: Model
    ledger: SpendingLedger
    purpose: str
    settings: Settings
    timed_out: bool = False
    halt: ModelError | None = None
    """An error that says nothing about the review: the ceiling, a bad key, model or certificate."""
    requests: list[Request] = field(default_factory=list)
    round_trips: int = 0
    """The longest run of answered requests of which each began after the last had ended."""

    def meter(self) -> Meter:
        return Meter(self, self.settings.max_dollars_per_review, self.settings.model_prices)

    def name(self, tier: Tier) -> str:
        return self.model.name(tier)

    async def send(self, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        worst = TokenCounts(cache_write=int(request.size / BYTES_PER_TOKEN), output=request.max_tokens)
        trip = self.round_trips + 1
        self.requests.append(request)

        def count(tokens: TokenCounts) -> None:
            charge.dollars = self._price(request, tokens)
            on_usage(tokens)

        try:
            async with self.ledger.charging(f"{self.purpose} {request.stage}", self._price(request, worst)) as charge:
                reply = await self.model.send(request, count)
        except ModelError as error:
            if isinstance(error, ModelTimeoutError):
                self.timed_out = True
            elif error.general:
                self.halt = error
            raise
        self.round_trips = max(self.round_trips, trip)
        return reply

    def _price(self, request: Request, tokens: TokenCounts) -> float:
        return cost_in_dollars(self.name(request.tier), tokens, self.settings.model_prices)
