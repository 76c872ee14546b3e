"""How templates write numbers, times and prose."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from bot.domain.phrases import count, dollars
from bot.store.database import now


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "\N{EN DASH}"


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def when(moment: datetime) -> Markup:
    seconds = (now() - moment).total_seconds()
    if abs(seconds) > 30 * 86_400:
        words = f"{moment.day} {moment:%b %Y}"
    elif seconds < 0:
        words = f"in {duration(-seconds)}"
    else:
        words = "just now" if seconds < 120 else f"{duration(seconds)} ago"
    exact = moment.isoformat(timespec="seconds")
    return Markup('<time datetime="{}" title="{} UTC">{}</time>').format(exact, f"{moment:%Y-%m-%d %H:%M}", words)


def prose(text: str) -> Markup:
    """Text, in which nothing is markup but `code`."""
    parts = re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if number % 2 else escape(part) for number, part in enumerate(parts))


FILTERS: dict[str, Callable[..., Any]] = {
    "counted": count,
    "dollars": dollars,
    "duration": duration,
    "number": "{:,}".format,
    "prose": prose,
    "share": share,
    "when": when,
}
