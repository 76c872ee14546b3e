"""What a change says that it is for. All of it is the author's text, and none of it is trusted."""

from bot.domain.value import Value


class LinkedIssue(Value):
    number: int
    title: str
    body: str


class Intent(Value):
    title: str = ""
    description: str = ""
    issues: tuple[LinkedIssue, ...] = ()
