"""A model whose answers are kept on disk, so that a run can be resumed, or scored again, without asking twice."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from bot.atomic import write_atomically
from bot.domain.report import TokenCounts
from bot.llm.model import Model, Reply, Request, Tier


@dataclass
class CachedModel:
    model: Model
    folder: Path
    unanswered: int = 0
    """Requests that failed or got no tool call. They are not kept, so the next run asks again."""

    def name(self, tier: Tier) -> str:
        return self.model.name(tier)

    async def send(self, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        digest = hashlib.sha256(json.dumps([self.name(request.tier), asdict(request)]).encode()).hexdigest()
        path = self.folder / f"{digest[:24]}.json"
        if path.exists():
            kept = json.loads(path.read_bytes())
            on_usage(TokenCounts.model_validate(kept["tokens"]))
            return Reply(**kept["reply"])
        used: list[TokenCounts] = []
        self.unanswered += 1
        reply = await self.model.send(request, used.append)
        on_usage(used[-1])
        if reply.stop_reason == "tool_use":
            self.unanswered -= 1
            write_atomically(path, json.dumps({"reply": asdict(reply), "tokens": used[-1].model_dump()}))
        return reply
