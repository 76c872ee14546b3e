"""One request by the admin, and what its page needs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.domain.event_payloads import LONGEST_NAME, storable
from bot.github.hosts import Hosts
from bot.settings import Settings
from bot.store.database import Database
from bot.store.queue_health import QueueHealth
from bot.web.pages import page

PAGE_SIZE = 50
T = TypeVar("T")


@dataclass(frozen=True)
class Visit:
    request: Request
    settings: Settings
    db: Database
    wake: Callable[[], None]
    queue: QueueHealth
    form: FormData
    form_key: str

    @property
    def id(self) -> int:
        """The one in the path."""
        return found(whole_number(self.request.path_params["id"], digits=18), "page")

    def asked(self, name: str) -> str:
        return str(storable(self.request.query_params.get(name, ""))).strip()[:LONGEST_NAME]

    def sent(self, name: str) -> list[str]:
        return [storable(value) for value in self.form.getlist(name) if isinstance(value, str)]

    @property
    def window(self) -> tuple[int, int]:
        """The limit and offset of a list's page. One row more than is shown tells whether another page follows."""
        return PAGE_SIZE + 1, (self._page_number - 1) * PAGE_SIZE

    def page(self, template: str, **values: Any) -> Response:
        github = Hosts(self.settings.github_api_url)
        return page(f"dashboard/{template}.html", visit=self, settings=self.settings, github=github, **values)

    def list_page(self, template: str, rows: Sequence[Any], **values: Any) -> Response:
        number = self._page_number
        previous = self._link_to(number - 1) if number > 1 else None
        following = self._link_to(number + 1) if len(rows) > PAGE_SIZE else None
        return self.page(template, rows=rows[:PAGE_SIZE], previous=previous, following=following, **values)

    @property
    def _page_number(self) -> int:
        return whole_number(self.asked("page")) or 1

    def _link_to(self, number: int) -> str:
        return "?" + urlencode({**self.request.query_params, "page": number})


def whole_number(text: str, digits: int = 7) -> int | None:
    return int(text) if re.fullmatch(f"[0-9]{{1,{digits}}}", text) else None


def found(thing: T | None, name: str) -> T:
    if thing is None:
        raise HTTPException(404, f"There is no such {name}. It may have been deleted, or the link may be cut short.")
    return thing


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303, {"Cache-Control": "no-store"})
