"""One pull request, as a job works on it."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from bot.domain.tasks import Access, Comment, PullTask, Repository
from bot.github.app import Installation, Scope
from bot.github.comments import Comments
from bot.github.errors import RefusedError
from bot.github.messages.links import Links
from bot.github.payloads import Pull
from bot.github.repository import RepositoryApi
from bot.lifecycle.threads import Thread
from bot.store import jobs, pulls, repositories, rounds, threads
from bot.store.pulls import KnownPull
from bot.store.repositories import KnownRepository
from bot.store.rounds import Round
from workers.steps.installation import reconcile
from workers.work import Work


@dataclass(frozen=True)
class Desk:
    work: Work
    api: RepositoryApi
    repository: KnownRepository
    known: KnownPull
    number: int
    held: ExitStack
    """What is let go when the job leaves the desk."""

    @property
    def installation(self) -> Installation:
        ref = self.repository.ref
        return Installation(self.work.services.app, Scope(ref.installation_id, ref.github_id))

    @property
    def comments(self) -> Comments:
        return Comments(self.api, self.number)

    def links(self, head: str, merge_base: str | None = None) -> Links:
        return Links(self.api.url, head, merge_base, self.work.settings.secrets, self.number)

    async def pull(self) -> Pull:
        """As it is on GitHub now."""
        pull = await self.api.pull(self.number)
        if pull.base.repo.id != self.repository.ref.github_id:
            raise RefusedError(404, f"{self.api.name} is now the name of another repository.")
        if not self.repository.active:  # GitHub has let us in, so the news of the repository's return was lost
            ref = self.repository.ref
            async with self.work.write() as tx:
                await repositories.set_access(tx, ref.installation_id, [ref.github_id], Access.GRANTED)
        return pull

    async def threads(self) -> list[Thread]:
        async with self.work.read() as tx:
            return await threads.of_pull(tx, self.known.id)

    async def thread_of(self, comment: Comment) -> Thread | None:
        """None in the conversation, and in a thread that is not about a finding."""
        if comment.thread is None:
            return None
        return next((thread for thread in await self.threads() if thread.comment_id == comment.thread), None)

    async def latest_round(self) -> Round | None:
        async with self.work.read() as tx:
            return await rounds.latest(tx, self.known.id)

    async def has_checked(self, pull: Pull) -> bool:
        """Whether the latest round is finished, and is of this head against this base branch."""
        last = await self.latest_round()
        return bool(last and last.finished_at and (last.head, last.base_branch) == (pull.head.sha, pull.base.ref))

    async def awaits_review(self, task: PullTask, pull: Pull) -> bool:
        """Whether a job is still to come that will give this head its check."""
        async with self.work.read() as tx:
            is_pending = await jobs.is_pending(tx, task, ["review"])
        return is_pending and pull.is_open and not await self.has_checked(pull)

    async def amend(self, round_: Round, **changes: Any) -> Round:
        async with self.work.write() as tx:
            return await rounds.amend(tx, round_, **changes)


@asynccontextmanager
async def open_desk(work: Work, ref: Repository, number: int) -> AsyncIterator[Desk]:
    await reconcile(work, ref)
    async with work.write() as tx:
        repository = await repositories.remember(tx, ref)
        known = await pulls.remember(tx, repository.id, number)
    async with work.repository(repository.ref) as api:
        with ExitStack() as held:
            yield Desk(work, api, repository, known, number, held)
