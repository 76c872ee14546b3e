"""Single lines for the user. They may hold a server's or a file's words, so they pass through a Page."""

from rich.console import Console

from bot.cli.formats.page import Page


def say(text: str) -> None:
    Page(Console()).line(text)


def tell(text: str) -> None:
    Page(Console(stderr=True)).line(text)


def warn(text: str) -> None:
    Page(Console(stderr=True)).line(("Warning:", "bold yellow"), f" {text}")
