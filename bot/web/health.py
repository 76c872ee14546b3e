"""`/healthz` and `/readyz`, for whatever restarts the server or sends it traffic."""

import asyncio
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.settings import Settings
from bot.store.database import DATABASE_ERRORS, Database

PATIENCE_SECONDS = 3


@dataclass(frozen=True)
class Health:
    settings: Settings
    db: Database

    def routes(self) -> list[Route]:
        return [Route("/healthz", self._alive), Route("/readyz", self._ready)]

    async def _alive(self, request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _ready(self, request: Request) -> Response:
        """Redis is not asked, since webhooks are recorded without it."""
        if self.settings.missing_app_settings:
            return PlainTextResponse("There is no GitHub App yet. The server's log has a link to set-up.\n", 503)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self.db.ping()
        except DATABASE_ERRORS:  # a TimeoutError is one of them
            return PlainTextResponse("The database is not answering.\n", 503)
        return PlainTextResponse("ok\n")
