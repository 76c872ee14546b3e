"""A finding's life on a pull request."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.finding import Finding


class State(StrEnum):
    OPEN = "open"
    FIXED = "fixed"
    DISMISSED = "dismissed"


@dataclass(frozen=True)
class Overruling:
    """A maintainer's decision against a finding or a gate."""

    login: str
    how: str
    """`noise` for a 👎, or the command that was used."""
    reason: str = ""


@dataclass(frozen=True)
class Thread:
    key: int
    finding: Finding
    result_id: str
    index: int
    """With `result_id`, how events name the finding."""
    fixed_in: str | None = None
    dismissal: Overruling | None = None
    post_id: str | None = None
    """The marker of the review that it was sent in. Until `url` is known, that review may not have arrived."""
    url: str | None = None
    comment_id: int | None = None
    """None for a finding in a review's body."""
    node_id: str | None = None
    shown_fixed: bool | None = False
    """Whether its comment says that it is fixed. None from before an edit until GitHub has confirmed it."""

    @property
    def state(self) -> State:
        return State.FIXED if self.fixed_in else State.DISMISSED if self.dismissal else State.OPEN


@dataclass(frozen=True)
class Posted:
    """Where a finding ended up on GitHub."""

    url: str
    comment_id: int | None = None
    node_id: str | None = None
