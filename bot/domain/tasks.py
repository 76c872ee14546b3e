"""The work that a job stands for. A task is only a hint: events come late and out of order, so jobs ask GitHub."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from enum import StrEnum
from types import MappingProxyType
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot.domain.finding import Side


class RepositoryRef(BaseModel, frozen=True):
    github_id: int
    name: str
    """`owner/name`"""
    installation_id: int

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]


class Comment(BaseModel, frozen=True):
    id: int
    thread: int | None
    """The id of its thread's first comment; None in the conversation."""
    login: str
    user_id: str
    body: str
    at: datetime | None = None
    """By GitHub's clock."""

    def job_key(self, kind: str) -> str:
        """Returns the key of the one job of this kind that the comment may cause."""
        sort = "review-comment" if self.thread else "comment"  # GitHub numbers the two separately
        return f"{sort}:{self.id}:{kind}"


class ThreadPlace(BaseModel, frozen=True):
    """The code that a thread is on."""

    path: str
    side: Side
    start_line: int | None
    line: int | None
    """None once that code has changed, and for a whole file."""
    hunk: str
    """The diff as it was when the thread was begun, up to its line."""


class InlineComment(BaseModel, frozen=True):
    """The first comment of a thread, by someone other than the pull request's author."""

    id: int
    login: str
    body: str
    commit: str
    """The head that it was written on, in which its lines count."""
    path: str
    side: Side
    start_line: int | None
    line: int | None
    """None if it is about the whole file."""
    diff_hunk: str
    written_at: datetime
    """Or last edited."""


class RepositoryTask(BaseModel, frozen=True):
    repository: RepositoryRef

    @property
    def installation_id(self) -> int:
        return self.repository.installation_id

    @property
    def lane(self) -> str:
        """The name of its queue. Jobs in one lane run one at a time."""
        return f"repository:{self.repository.github_id}"


class PullTask(RepositoryTask, frozen=True):
    number: int

    @property
    def lane(self) -> str:
        """The lane of all that writes a pull request's review or its check."""
        return f"pull:{self.repository.github_id}:{self.number}"


class ReviewPull(PullTask, frozen=True):
    kind: Literal["review"] = "review"
    asked: bool = False
    """A maintainer asked for it, so it runs even on a draft, or for a head that has its check."""
    full: bool = False
    focus: str | None = None
    """What they asked it to look at."""
    head: str | None = None
    """The head that its event named."""
    pusher: str | None = None
    """Who made that the head, if the event says."""
    before: str | None = None
    """The head that their push replaced."""


class RefreshCheck(PullTask, frozen=True):
    kind: Literal["refresh"] = "refresh"
    for_twin: bool = False
    """Only another pull request with the same head has changed."""


class LabelChanged(PullTask, frozen=True):
    kind: Literal["label"] = "label"
    label: str
    added: bool


class RecordComment(PullTask, frozen=True):
    kind: Literal["record"] = "record"
    comment: InlineComment
    deleted: bool = False

    @property
    def lane(self) -> str:
        return f"comments:{self.repository.github_id}:{self.number}"


class RunCommand(PullTask, frozen=True):
    kind: Literal["command"] = "command"
    comment: Comment
    received_at: datetime
    otherwise: RecordComment | None = None
    """What to do if it turns out to be no command."""

    @property
    def given_by(self) -> datetime:
        """The latest moment at which it can have been typed. A webhook may be late, and GitHub's seconds are whole."""
        return min(self.received_at, self.comment.at + timedelta(seconds=1)) if self.comment.at else self.received_at

    @property
    def lane(self) -> str:
        """A lane of their own, so that commands keep their order but do not wait for a review."""
        return f"commands:{self.repository.github_id}:{self.number}"


class ReadReply(PullTask, frozen=True):
    kind: Literal["listen"] = "listen"
    comment: Comment
    thread: int
    """The key of the finding that it is about."""
    text: str
    at: datetime
    dismisses: bool = False
    """The text is the reason of a `dismiss`."""

    @property
    def lane(self) -> str:
        """A lane of their own, so that neither commands nor reviews wait for the model to read a reply."""
        return f"replies:{self.repository.github_id}:{self.number}"


class AnswerQuestion(PullTask, frozen=True):
    kind: Literal["question"] = "question"
    comment: Comment
    text: str
    asked: bool = True
    """False for a plain reply, which does not name Keeneye."""
    about_finding: bool = True
    """False in the conversation, and in a thread that a person began."""

    @property
    def lane(self) -> str:
        """The reviews' lane if the answer may withdraw a finding, and otherwise one that waits for no review."""
        return super().lane if self.about_finding else f"questions:{self.repository.github_id}:{self.number}"


class ExplainResolving(PullTask, frozen=True):
    kind: Literal["resolved"] = "resolved"
    thread: int
    """The key of the finding."""


class PollPull(PullTask, frozen=True):
    kind: Literal["poll-pull"] = "poll-pull"

    @property
    def lane(self) -> str:
        """The lane of the installation's polls, so that an older reading is never stored over a newer one."""
        return PollReactions(installation_id=self.installation_id).lane


class RerunCheck(RepositoryTask, frozen=True):
    kind: Literal["rerun"] = "rerun"
    head: str
    numbers: tuple[int, ...]
    """The pull requests, if the event names any."""


class AnswerMergeGroup(RepositoryTask, frozen=True):
    kind: Literal["merge-group"] = "merge-group"
    head: str


class RepositoryMoved(RepositoryTask, frozen=True):
    kind: Literal["moved"] = "moved"


class Access(StrEnum):
    """What the App may do in a repository, from most to least."""

    GRANTED = "granted"
    SUSPENDED = "suspended"
    REMOVED = "removed"


class AccessChanged(BaseModel, frozen=True):
    kind: Literal["access"] = "access"
    installation_id: int
    access: Access
    github_ids: tuple[int, ...] | None = None
    """The repositories concerned; None for all."""

    @property
    def lane(self) -> str:
        return f"installation:{self.installation_id}"


class PollReactions(BaseModel, frozen=True):
    kind: Literal["poll"] = "poll"
    installation_id: int

    @property
    def lane(self) -> str:
        return f"poll:{self.installation_id}"


class MaintenanceTask(BaseModel, frozen=True):
    """Work for the App as a whole, which one worker repeats for as long as there is one."""

    kind: Literal["replay", "expire", "probe"]

    @property
    def installation_id(self) -> int:
        return 0

    @property
    def lane(self) -> str:
        return f"chore:{self.kind}"


Task = Annotated[
    ReviewPull
    | RefreshCheck
    | LabelChanged
    | RunCommand
    | RecordComment
    | ReadReply
    | AnswerQuestion
    | ExplainResolving
    | PollPull
    | RerunCheck
    | AnswerMergeGroup
    | RepositoryMoved
    | AccessChanged
    | PollReactions
    | MaintenanceTask,
    Field(discriminator="kind"),
]
TASK: TypeAdapter[Task] = TypeAdapter(Task)

DELIVERY_KEY_PREFIX = "delivery:"
"""How the key of a job begins that a webhook asked for."""

log_fields: ContextVar[Mapping[str, str | int]] = ContextVar("log_context", default=MappingProxyType({}))


@contextmanager
def log_context(key: str, task: Task, job_id: int | None = None) -> Iterator[None]:
    """Adds the task's delivery, repository, pull request and job to every line that is logged inside it."""
    fields = {
        "delivery": key.removeprefix(DELIVERY_KEY_PREFIX) if key.startswith(DELIVERY_KEY_PREFIX) else None,
        "repository": task.repository.name if isinstance(task, RepositoryTask) else None,
        "pull_request": task.number if isinstance(task, PullTask) else None,
        "job": job_id,
    }
    token = log_fields.set({name: value for name, value in fields.items() if value})
    try:
        yield
    finally:
        log_fields.reset(token)
