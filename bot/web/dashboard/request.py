"""One request by someone who is signed in, and what its page needs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from bot.domain.events import MAX_NAME_CHARS, storable
from bot.domain.stats import DEFAULT_PERIOD, MAX_MONTHS, Period, periods
from bot.github.hosts import Hosts
from bot.settings import Settings
from bot.store.database import Database, now
from bot.store.deliveries import DeliveryStatus
from bot.store.queue import HaltedReview, QueueHealth
from bot.store.repositories import ViewerScope
from bot.web.dashboard.session import Viewer
from bot.web.pages import page

PAGE_SIZE = 50
MAX_FORM_BYTES = 256_000
"""Room for the ids of all the cases that were undone together."""
T = TypeVar("T")


@dataclass(frozen=True)
class PageRequest:
    http: Request
    settings: Settings
    db: Database
    wake: Callable[[], None]
    viewer: Viewer
    can_write: bool
    """Whether the viewer may change what the path names."""
    queue: QueueHealth | None
    webhook_failure: DeliveryStatus | None
    """Like `queue`, for the admin alone."""
    halted: Sequence[HaltedReview]
    """The halted reviews that the viewer may see."""
    form: FormData

    @property
    def scope(self) -> ViewerScope:
        return self.viewer.readable

    @property
    def id(self) -> int:
        """The id in the path."""
        return path_id(self.http)

    @property
    def periods(self) -> dict[str, Period]:
        return periods(now().date())

    @property
    def period(self) -> Period:
        """The period that all of the page's figures are about."""
        if period := self.periods.get(self.query("period") or DEFAULT_PERIOD):
            return period
        choices = f"`7d`, `30d`, `90d` or one of the last {MAX_MONTHS} months, such as `{now():%Y-%m}`"
        raise HTTPException(400, f"There are no figures for that period. Choose {choices}.")

    def query(self, name: str) -> str:
        """Returns a query parameter, trimmed and cut to a safe length."""
        return str(storable(self.http.query_params.get(name, ""))).strip()[:MAX_NAME_CHARS]

    def form_values(self, name: str) -> list[str]:
        """Returns the values of a form field."""
        return [storable(value) for value in self.form.getlist(name) if isinstance(value, str)]

    @property
    def window(self) -> tuple[int, int]:
        """The limit and offset of a list's page. One row more than is shown tells whether another page follows."""
        return PAGE_SIZE + 1, (self._page_number - 1) * PAGE_SIZE

    def page(self, template: str, **values: Any) -> Response:
        github = Hosts(self.settings.github_api_url)
        return page(f"dashboard/{template}.html", request=self, settings=self.settings, github=github, **values)

    def list_page(self, template: str, rows: Sequence[Any], **values: Any) -> Response:
        number = self._page_number
        previous = self._link_to(number - 1) if number > 1 else None
        following = self._link_to(number + 1) if len(rows) > PAGE_SIZE else None
        return self.page(template, rows=rows[:PAGE_SIZE], previous=previous, following=following, **values)

    @property
    def _page_number(self) -> int:
        return whole_number(self.query("page")) or 1

    def _link_to(self, number: int) -> str:
        return "?" + urlencode({**self.http.query_params, "page": number})


async def read_form(request: Request) -> FormData:
    try:
        return await request.form(max_files=0)
    except ClientDisconnect:
        raise HTTPException(400, "The form was cut off, so nothing was changed.") from None


def path_id(request: Request) -> int:
    return or_404(whole_number(request.path_params["id"], digits=18), "page")


def whole_number(text: str, digits: int = 7) -> int | None:
    return int(text) if re.fullmatch(f"[0-9]{{1,{digits}}}", text) else None


def or_404(thing: T | None, name: str) -> T:
    if thing is None:
        raise HTTPException(404, f"There is no such {name}, or you have no access to it. It may have been deleted.")
    return thing


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303, {"Cache-Control": "no-store"})
