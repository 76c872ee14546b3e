"""Verifies a webhook, and decides what work it calls for."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from bot.domain.finding import Side
from bot.domain.tasks import (
    Access,
    AccessChanged,
    AnswerMergeGroup,
    Comment,
    InlineComment,
    LabelChanged,
    PollPull,
    RecordComment,
    RepositoryMoved,
    RepositoryRef,
    RerunCheck,
    ReviewPull,
    RunCommand,
    Task,
)
from bot.github.payloads import Head, Id, Number, PullLabel, Repo, Sha, User

MAX_COMMENT_CHARS = 10_000


def signature_of(body: bytes, secret: str) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    return bool(secret) and hmac.compare_digest(signature_of(body, secret).encode(), signature.encode(errors="replace"))


@dataclass(frozen=True)
class JobRequest:
    task: Task
    owner: str | None = None
    """Whose repository it is about, if it is about one."""
    debounce: bool = False
    """Whether more of the same may follow at once, so that it pays to wait."""


def parse_webhook(event: str, body: bytes) -> JobRequest | None:
    """Returns the job that an event calls for, if any. Raises ValidationError if a needed field is missing."""
    read = _PARSERS.get((event, _Envelope.model_validate_json(body).action or ""))
    return read(body) if read else None


def revoking_user(event: str, body: bytes) -> int | None:
    """Returns the id of the person who has revoked their authorisation of the App, if that is the event."""
    if event != "github_app_authorization":
        return None
    revocation = _AuthorizationEvent.model_validate_json(body)
    return revocation.sender.id if revocation.action == "revoked" else None


def may_need_work(event: str, action: str | None) -> bool:
    return (event, action or "") in _PARSERS


class _Envelope(BaseModel):
    action: str | None = None


class _Identified(BaseModel):
    id: Id


class _AuthorizationEvent(_Envelope):
    sender: _Identified


class _Numbered(BaseModel):
    number: Number


class _AppEvent(_Envelope):
    installation: _Identified

    @classmethod
    def read(cls, body: bytes) -> JobRequest | None:
        return cls.model_validate_json(body).job_request()

    def job_request(self) -> JobRequest | None:
        raise NotImplementedError


class _RepositoryEvent(_AppEvent):
    repository: Repo

    @property
    def ref(self) -> RepositoryRef:
        repository = self.repository
        return RepositoryRef(github_id=repository.id, name=repository.full_name, installation_id=self.installation.id)

    def about(self, task: Task, debounce: bool = False) -> JobRequest:
        return JobRequest(task, self.repository.full_name.partition("/")[0], debounce)

    def job_request(self) -> JobRequest | None:
        if self.action == "deleted":
            gone = self.repository.id
            return JobRequest(
                AccessChanged(installation_id=self.installation.id, access=Access.REMOVED, github_ids=(gone,))
            )
        return self.about(RepositoryMoved(repository=self.ref))


class _PullPayload(_Numbered):
    head: Head | None = None
    user: User | None = None


class _PullEvent(_RepositoryEvent):
    pull_request: _PullPayload
    sender: User | None = None
    changes: dict[str, object] | None = None
    before: str | None = None

    def job_request(self) -> JobRequest | None:
        if self.action == "edited" and "base" not in (self.changes or {}):
            return None
        pull, pushed = self.pull_request, self.action == "synchronize"
        pusher = (self.sender or User()) if pushed else pull.user if self.action == "opened" else None
        review = ReviewPull(
            repository=self.ref,
            number=pull.number,
            head=pull.head.sha if pull.head and self.action != "closed" else None,
            pusher=pusher.login if pusher else None,
            before=self.before,
        )
        return self.about(review, debounce=pushed)


class _LabelEvent(_RepositoryEvent):
    pull_request: _Numbered
    label: PullLabel | None = None

    def job_request(self) -> JobRequest | None:
        name, added = (self.label or PullLabel()).name.replace("\0", ""), self.action == "labeled"
        return self.about(LabelChanged(repository=self.ref, number=self.pull_request.number, label=name, added=added))


class _IssuePayload(_Numbered):
    pull_request: dict[str, object] | None = None


class _CommentPayload(_Identified):
    body: str | None = None
    user: User | None = None
    in_reply_to_id: Id | None = None
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None
    original_commit_id: str | None = None
    path: str | None = None
    side: str | None = None
    original_start_line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None


class _CommentEvent(_RepositoryEvent):
    comment: _CommentPayload
    issue: _IssuePayload | None = None
    pull_request: _PullPayload | None = None

    def job_request(self) -> JobRequest | None:
        pull = self.issue if self.issue and self.issue.pull_request is not None else self.pull_request
        user, body = self.comment.user, (self.comment.body or "")[:MAX_COMMENT_CHARS].replace("\0", "")
        # The App's own name is not known here, so any line that opens with a mention may be for it.
        addressed = any(line.lstrip().lower().startswith(("/keeneye", "@")) for line in body.splitlines())
        if pull is None or user is None or user.is_bot:
            return None
        record = self._record(user, body)
        # A plain reply in a thread may be a vote, its reason or a question.
        if self.action != "created" or not (addressed or self.comment.in_reply_to_id):
            return self.about(record) if record else None
        thread = None if self.issue else self.comment.in_reply_to_id or self.comment.id
        comment = Comment(
            id=self.comment.id,
            thread=thread,
            login=user.login,
            user_id=user.node_id,
            body=body,
            at=self.comment.created_at,
        )
        return self.about(
            RunCommand(
                repository=self.ref,
                number=pull.number,
                comment=comment,
                received_at=datetime.now(UTC),
                otherwise=record,
            )
        )

    def _record(self, user: User, body: str) -> RecordComment | None:
        """Returns the task that keeps a reviewer's inline comment. Replies and the author's own comments have none."""
        pull, comment, deleted = self.pull_request, self.comment, self.action == "deleted"
        if not (pull and comment.path and comment.original_commit_id) or comment.in_reply_to_id:
            return None
        if pull.user and pull.user.login == user.login:
            return None
        inline = InlineComment(
            id=comment.id,
            login=user.login,
            body="" if deleted else body,
            commit=comment.original_commit_id,
            path=comment.path,
            side=Side.BASE if comment.side == "LEFT" else Side.HEAD,
            start_line=comment.original_start_line,
            line=comment.original_line,
            # A hunk ends at the comment's line.
            diff_hunk="" if deleted else (comment.diff_hunk or "")[-MAX_COMMENT_CHARS:].replace("\0", ""),
            written_at=comment.updated_at or comment.created_at or datetime.now(UTC),
        )
        return RecordComment(repository=self.ref, number=pull.number, comment=inline, deleted=deleted)


class _ThreadEvent(_RepositoryEvent):
    pull_request: _Numbered

    def job_request(self) -> JobRequest | None:
        return self.about(PollPull(repository=self.ref, number=self.pull_request.number))


class _CheckPayload(BaseModel):
    head_sha: Sha
    external_id: str | None = None


class _CheckEvent(_RepositoryEvent):
    check_run: _CheckPayload | None = None
    check_suite: _CheckPayload | None = None
    merge_group: _CheckPayload | None = None

    def job_request(self) -> JobRequest | None:
        if self.merge_group:
            return self.about(AnswerMergeGroup(repository=self.ref, head=self.merge_group.head_sha))
        if not (checked := self.check_run or self.check_suite):
            return None
        number = (checked.external_id or "").partition(":")[0]
        numbers = (int(number),) if number.isascii() and number.isdigit() and len(number) < 10 else ()
        return self.about(RerunCheck(repository=self.ref, head=checked.head_sha, numbers=numbers))


class _InstallationEvent(_AppEvent):
    repositories: list[Repo] | None = None
    repositories_added: list[Repo] | None = None
    repositories_removed: list[_Identified] | None = None

    def job_request(self) -> JobRequest | None:
        action, installation = self.action or "", self.installation.id
        added = {"created": self.repositories, "added": self.repositories_added}.get(action) or []
        listed = {
            "added": tuple(it.id for it in added),
            "removed": tuple(it.id for it in self.repositories_removed or []),
        }
        access = {"suspend": Access.SUSPENDED, "deleted": Access.REMOVED, "removed": Access.REMOVED}
        task = AccessChanged(
            installation_id=installation, access=access.get(action, Access.GRANTED), github_ids=listed.get(action)
        )
        return JobRequest(task, added[0].full_name.partition("/")[0] if added else None)


_PARSERS: dict[tuple[str, str], Callable[[bytes], JobRequest | None]] = {
    (event, action): payload.read
    for event, actions, payload in (
        ("pull_request", "opened reopened ready_for_review synchronize edited closed", _PullEvent),
        ("pull_request", "labeled unlabeled", _LabelEvent),
        ("issue_comment", "created", _CommentEvent),
        ("pull_request_review_comment", "created edited deleted", _CommentEvent),
        ("pull_request_review_thread", "resolved unresolved", _ThreadEvent),
        ("check_run", "rerequested", _CheckEvent),
        ("check_suite", "rerequested", _CheckEvent),
        ("merge_group", "checks_requested", _CheckEvent),
        ("repository", "renamed transferred deleted", _RepositoryEvent),
        ("installation", "created deleted suspend unsuspend new_permissions_accepted", _InstallationEvent),
        ("installation_repositories", "added removed", _InstallationEvent),
    )
    for action in actions.split()
}
