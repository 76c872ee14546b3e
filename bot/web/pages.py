"""Renders a page with its security headers, and has the templates' filters for numbers, times and prose."""

import re
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from bot.assets import command
from bot.domain.phrases import count, dollars
from bot.store.database import now

_HERE = Path(__file__).parent


def page(template: str, status: int = 200, *, posts_to: str = "", **values: Any) -> HTMLResponse:
    """Renders a template. `posts_to` is one other origin to which the page's forms may go."""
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
    return HTMLResponse(_templates().get_template(template).render(values), status, headers)


def static_files() -> Mount:
    return Mount("/static", StaticFiles(directory=_HERE / "static"))


def share(part: float, whole: float) -> str:
    """Formats a fraction as a percentage, or as a dash if there is no whole."""
    return f"{part / whole:.0%}" if whole else "\N{EN DASH}"


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(_HERE / "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        counted=count, dollars=dollars, duration=_duration, number="{:,}".format, prose=_prose, share=share, when=_when
    )
    environment.globals["command"] = command
    return environment


def _duration(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def _when(moment: datetime) -> Markup:
    """Renders a time as "3 hours ago" or as a date, with the exact time in its tooltip."""
    seconds = (now() - moment).total_seconds()
    if abs(seconds) > 30 * 86_400:
        words = f"{moment.day} {moment:%b %Y}"
    elif seconds < 0:
        words = f"in {_duration(-seconds)}"
    else:
        words = "just now" if seconds < 120 else f"{_duration(seconds)} ago"
    exact = moment.isoformat(timespec="seconds")
    return Markup('<time datetime="{}" title="{} UTC">{}</time>').format(exact, f"{moment:%Y-%m-%d %H:%M}", words)


def _prose(text: str) -> Markup:
    """Escapes text, and renders what is between backticks as code."""
    parts = re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if number % 2 else escape(part) for number, part in enumerate(parts))
