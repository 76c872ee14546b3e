"""What a person who reviews a change is told before they read it."""

from bot.domain.value import Value


class KeyFile(Value):
    file: str
    reason: str


class Brief(Value):
    """All of it is the model's text."""

    summary: str = ""
    departures: tuple[str, ...] = ()
    """Where the change differs from its description or a linked issue."""
    read_first: tuple[KeyFile, ...] = ()
