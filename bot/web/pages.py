"""Rendering a page, and the headers that every page carries."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from bot.assets import command
from bot.web.filters import FILTERS

_HERE = Path(__file__).parent


def page(template: str, status: int = 200, *, posts_to: str = "", **values: Any) -> HTMLResponse:
    """`posts_to` is one other origin to which the page's forms may go."""
    policy = (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        f"base-uri 'none'; frame-ancestors 'none'; form-action 'self' {posts_to}"
    )
    headers = {
        "Content-Security-Policy": policy.strip(),
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return HTMLResponse(templates().get_template(template).render(values), status, headers)


def static_files() -> Mount:
    return Mount("/static", StaticFiles(directory=_HERE / "static"))


@cache
def templates() -> Environment:
    loader = FileSystemLoader(_HERE / "templates")
    made = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    made.filters.update(FILTERS)
    made.globals["command"] = command
    return made
