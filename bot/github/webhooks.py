"""Verifying a webhook, and deciding what work it calls for."""

import hmac
from dataclasses import dataclass

from pydantic import BaseModel

from bot.domain.tasks import Repository, ReviewPull, Task
from bot.github.payloads import Id, Number, Repo

REVIEWED_ACTIONS = ("opened", "reopened", "ready_for_review", "synchronize", "closed")


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


@dataclass(frozen=True)
class Order:
    task: Task
    owner: str
    settles: bool = False
    """Whether more of the same may follow at once, so that it pays to wait."""


class _Envelope(BaseModel):
    action: str | None = None


class _Identified(BaseModel):
    id: Id


class _InRepository(BaseModel):
    installation: _Identified
    repository: Repo

    @property
    def ref(self) -> Repository:
        repository = self.repository
        return Repository(github_id=repository.id, name=repository.full_name, installation_id=self.installation.id)

    def order(self, task: Task, settles: bool = False) -> Order:
        return Order(task, self.repository.full_name.partition("/")[0], settles)


class _Numbered(BaseModel):
    number: Number


class _PullEvent(_InRepository):
    pull_request: _Numbered
    changes: dict[str, object] | None = None


def interpret(event: str, body: bytes) -> Order | None:
    """None for an event that needs no work. Raises ValidationError if a field that is needed is missing."""
    action = _Envelope.model_validate_json(body).action
    if event == "pull_request" and action in (*REVIEWED_ACTIONS, "edited"):
        payload = _PullEvent.model_validate_json(body)
        if action != "edited" or "base" in (payload.changes or {}):
            task = ReviewPull(repository=payload.ref, number=payload.pull_request.number)
            return payload.order(task, settles=action == "synchronize")
    return None
