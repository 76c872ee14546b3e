"""The page on which set-up cannot go on, and says what to do."""

from typing import Any

from starlette.responses import Response

from bot.web.pages import page


def stop(reason: str, status: int, **values: Any) -> Response:
    return page("setup/stop.html", status, reason=reason, **values)
