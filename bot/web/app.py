"""The Starlette application."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.settings import Settings
from bot.store.database import Database
from bot.web.access import admin_token
from bot.web.api import Api
from bot.web.webhook import MOST_BYTES, Webhook


def create_app(settings: Settings, db: Database, wake: Callable[[], None]) -> Starlette:
    """`wake` tells whatever runs jobs that one was recorded. It must not block."""
    return Starlette(
        routes=[
            Route("/webhook", Webhook(settings, db, wake).receive, methods=["POST"], max_body_size=MOST_BYTES),
            Route("/healthz", _healthz),
            *Api(db, admin_token(settings), settings.poll_seconds).routes(),
        ]
    )


async def _healthz(request: Request) -> Response:
    return PlainTextResponse("ok\n")
