"""Pull requests: their state, their overrides, and Keeneye's replies, kept so that it says nothing twice."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, update

from bot.domain.finding import Severity
from bot.domain.gates import FolderOverrides, Gates
from bot.domain.tasks import RepositoryRef
from bot.lifecycle.conclusion import GateOverride
from bot.store.database import Tx, dialect_insert, now
from bot.store.repositories import installed
from bot.store.tables import overrides, pulls, replies, repos, threads


@dataclass(frozen=True)
class KnownPull:
    id: int
    title: str
    paused_by: str | None
    sponsored: bool
    closed_at: datetime | None
    findings_at: str | None
    author_id: str | None
    fail_on: Severity | None
    folders: FolderOverrides
    pushers: Sequence[str] | None
    recovered: bool

    def gates(self, comment_on: Severity) -> Gates:
        """Returns the gates as the latest review run read them."""
        return Gates(self.fail_on, comment_on, self.folders)


@dataclass(frozen=True)
class StoredReply:
    body: str
    posted: bool


async def get_or_create(tx: Tx, repository_id: int, number: int) -> KnownPull:
    await tx.execute(
        dialect_insert(tx, pulls).values(repository_id=repository_id, number=number).on_conflict_do_nothing()
    )
    return await _one(tx, (pulls.c.repository_id == repository_id) & (pulls.c.number == number))


async def get(tx: Tx, pull_id: int) -> KnownPull:
    return await _one(tx, pulls.c.id == pull_id)


async def find(tx: Tx, repository_id: int, number: int) -> int | None:
    """Returns a pull request's id, if Keeneye has heard of it."""
    query = select(pulls.c.id).where(pulls.c.repository_id == repository_id, pulls.c.number == number)
    return (await tx.execute(query)).scalar_one_or_none()


async def open_in(tx: Tx, installation_id: int, github_ids: Sequence[int] | None) -> list[tuple[RepositoryRef, int]]:
    """Returns the repository and number of each open pull request in an installation, or in part of one."""
    rows = await tx.execute(
        select(repos.c.github_id, repos.c.name, pulls.c.number)
        .select_from(pulls.join(repos))
        .where(installed(installation_id, github_ids), repos.c.active, pulls.c.closed_at.is_(None))
    )
    return [(RepositoryRef(github_id=row[0], name=row[1], installation_id=installation_id), row[2]) for row in rows]


async def mark_recovered(tx: Tx, pull_id: int) -> bool:
    """Records that its comments hold nothing that the database lacks. Returns False if another job did so first."""
    change = update(pulls).where(pulls.c.id == pull_id, ~pulls.c.recovered).values(recovered=True)
    return (await tx.execute(change)).rowcount == 1


async def mark_restored(tx: Tx) -> None:
    """Has every pull request's comments read again, since any may have gone on after the backup was made."""
    await tx.execute(update(pulls).values(recovered=False))


async def amend(tx: Tx, pull_id: int, **changes: object) -> None:
    await tx.execute(update(pulls).where(pulls.c.id == pull_id).values(changes))


async def save_gates(tx: Tx, pull_id: int, gates: Gates) -> None:
    await amend(tx, pull_id, fail_on=gates.default_fail_on, folders=gates.folders.model_dump(mode="json"))


def gates_in(row: Row[Any]) -> Gates:
    """Reads the gates from a row that has the columns `fail_on` and `folders`."""
    return Gates(row.fail_on and Severity(row.fail_on), folders=FolderOverrides.model_validate(row.folders or {}))


async def set_paused(tx: Tx, pull_id: int, by: str | None, said_at: datetime) -> bool:
    """Pauses reviews, or resumes them if `by` is None. Returns False if a later command was heard first."""
    newest = pulls.c.pause_said_at.is_(None) | (pulls.c.pause_said_at <= said_at)
    change = update(pulls).where(pulls.c.id == pull_id, newest).values(paused_by=by, pause_said_at=said_at)
    return (await tx.execute(change)).rowcount == 1


async def set_closed(tx: Tx, pull_id: int, closed: bool) -> None:
    """Records that it was closed or reopened, and makes its findings' comments due for polling."""
    await amend(tx, pull_id, closed_at=now() if closed else None, expired=False)
    commented = threads.c.node_id.is_not(None)
    await tx.execute(update(threads).where(threads.c.pull_id == pull_id, commented).values(poll_at=now()))


async def save_override(tx: Tx, pull_id: int, head: str, by: GateOverride) -> None:
    """Stores an override of a head's gate. Of two it keeps the later, whichever is heard first."""
    adding = dialect_insert(tx, overrides).values(pull_id=pull_id, head=head, **asdict(by))
    await tx.execute(
        adding.on_conflict_do_update(index_elements=["pull_id", "head"], set_=asdict(by), where=overrides.c.at <= by.at)
    )


async def override_of(tx: Tx, pull_id: int, head: str) -> GateOverride | None:
    row = (await tx.execute(select(overrides).where(overrides.c.pull_id == pull_id, overrides.c.head == head))).first()
    return GateOverride(row.login, row.reason, row.at, row.base_branch) if row else None


async def get_reply(tx: Tx, pull_id: int, key: str) -> StoredReply | None:
    ours = (replies.c.pull_id == pull_id) & (replies.c.key == key)
    row = (await tx.execute(select(replies.c.body, replies.c.posted).where(ours))).first()
    return StoredReply(*row) if row else None


async def add_reply(tx: Tx, pull_id: int, key: str, body: str, answers_thread: int | None) -> None:
    values = {"pull_id": pull_id, "key": key, "body": body, "answers_thread": answers_thread, "posted": False}
    await tx.execute(dialect_insert(tx, replies).on_conflict_do_nothing(), values)


async def mark_reply_posted(tx: Tx, pull_id: int, key: str) -> None:
    """Records that a reply was posted, and drops its text, which was needed only for that."""
    ours = (replies.c.pull_id == pull_id) & (replies.c.key == key)
    await tx.execute(update(replies).where(ours).values(posted=True, body=""))


async def count_answers(tx: Tx, pull_id: int, row_id: int) -> int:
    """Counts the model's answers in one finding's thread."""
    return (
        await tx.scalar(select(func.count()).where(replies.c.pull_id == pull_id, replies.c.answers_thread == row_id))
        or 0
    )


async def _one(tx: Tx, condition: ColumnElement[bool]) -> KnownPull:
    row = (await tx.execute(select(*(pulls.c[field.name] for field in fields(KnownPull))).where(condition))).one()
    gates = gates_in(row)
    return replace(KnownPull(*row), fail_on=gates.default_fail_on, folders=gates.folders)
