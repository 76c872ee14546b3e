"""One pull request as a job works on it, and the checks that stop that work once its head is stale."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.domain.tasks import Access, Comment, PullTask, RepositoryRef
from bot.github.app import Installation, TokenScope
from bot.github.comments import CommentsApi
from bot.github.errors import GitHubError, RefusedError
from bot.github.messages.formatting import Links
from bot.github.payloads import Pull
from bot.github.repository import RepositoryApi
from bot.lifecycle.conclusion import SkipReason
from bot.lifecycle.tracking import TrackedFinding
from bot.settings import Settings
from bot.store import findings, pulls, queue, rate_limits, repositories, review_runs
from bot.store.database import DATABASE_ERRORS, Tx
from bot.store.pulls import KnownPull
from bot.store.repositories import KnownRepository
from bot.store.review_runs import ReviewRun
from workers.installations import reconcile_repository
from workers.job_context import JobContext, Services

STALE_HEAD_POLL_SECONDS = 2
T = TypeVar("T")


@dataclass(frozen=True)
class PullContext:
    job: JobContext
    api: RepositoryApi
    repository: KnownRepository
    stored: KnownPull
    number: int
    exit_stack: ExitStack
    """Holds what must last as long as the context, such as the mirror."""

    @property
    def services(self) -> Services:
        return self.job.services

    @property
    def settings(self) -> Settings:
        return self.job.settings

    @property
    def installation(self) -> Installation:
        ref = self.repository.ref
        return Installation(self.services.app, TokenScope(ref.installation_id, ref.github_id))

    @property
    def comments(self) -> CommentsApi:
        return CommentsApi(self.api, self.number)

    def read(self) -> AbstractAsyncContextManager[Tx]:
        return self.job.read()

    def write(self) -> AbstractAsyncContextManager[Tx]:
        return self.job.write()

    def links(self, head: str, merge_base: str | None = None) -> Links:
        return Links(self.api.url, head, merge_base, self.settings.secrets, self.number)

    async def pull(self) -> Pull:
        """Returns the pull request as it is on GitHub now."""
        pull = await self.api.pull(self.number)
        if pull.base.repo.id != self.repository.ref.github_id:
            raise RefusedError(404, f"{self.api.name} is now the name of another repository.")
        if not self.repository.active:  # GitHub has let us in, so the news of the repository's return was lost
            ref = self.repository.ref
            async with self.write() as tx:
                await repositories.set_access(tx, ref.installation_id, [ref.github_id], Access.GRANTED)
        return pull

    async def findings(self) -> list[TrackedFinding]:
        async with self.read() as tx:
            return await findings.of_pull(tx, self.stored.id)

    async def finding_of(self, comment: Comment) -> TrackedFinding | None:
        """Returns the finding whose thread the comment is in, if there is one."""
        if comment.thread is None:
            return None
        return next((tracked for tracked in await self.findings() if tracked.comment_id == comment.thread), None)

    async def latest_run(self) -> ReviewRun | None:
        async with self.read() as tx:
            return await review_runs.latest(tx, self.stored.id)

    async def has_checked(self, pull: Pull) -> bool:
        """Whether the latest run is finished, and is of this head against this base branch."""
        last = await self.latest_run()
        return bool(last and last.finished_at and (last.head, last.base_branch) == (pull.head.sha, pull.base.ref))

    async def awaits_review(self, task: PullTask, pull: Pull) -> bool:
        """Whether a job is still to come that will give this head its check."""
        async with self.read() as tx:
            is_pending = await queue.is_pending(tx, task, ["review"])
        return is_pending and pull.is_open and not await self.has_checked(pull)

    async def amend(self, run: ReviewRun, **changes: Any) -> ReviewRun:
        async with self.write() as tx:
            return await review_runs.amend(tx, run, **changes)


@asynccontextmanager
async def open_pull(job: JobContext, ref: RepositoryRef, number: int) -> AsyncIterator[PullContext]:
    await reconcile_repository(job, ref)
    async with job.write() as tx:
        repository = await repositories.get_or_create(tx, ref)
        stored = await pulls.get_or_create(tx, repository.id, number)
    async with job.repository(repository.ref) as api:
        with ExitStack() as exit_stack:
            yield PullContext(job, api, repository, stored, number, exit_stack)


class SupersededError(Exception):
    def __init__(self, why: SkipReason) -> None:
        super().__init__(why)
        self.why = why


async def ensure_current(ctx: PullContext, pull: Pull) -> None:
    """Raises SupersededError if the pull request was closed, or its head or base has changed."""
    present = await ctx.pull()
    if not present.is_open:
        raise SupersededError(SkipReason.CLOSED)
    if (present.head.sha, present.base.ref) != (pull.head.sha, pull.base.ref):
        raise SupersededError(SkipReason.SUPERSEDED)


async def while_current(ctx: PullContext, pull: Pull, reviewing: Coroutine[Any, Any, T]) -> T:
    """Awaits `reviewing`, and stops it, and so its spending, once the pull request has moved on."""
    task = asyncio.create_task(reviewing)
    settings, installation_id, seen = ctx.settings, ctx.repository.ref.installation_id, None
    try:
        while not (await asyncio.wait([task], timeout=min(STALE_HEAD_POLL_SECONDS, settings.lease_seconds / 4)))[0]:
            with suppress(GitHubError, *DATABASE_ERRORS):
                async with ctx.read() as tx:
                    successor = await queue.newest_successor(tx, ctx.job.record, settings.settle_seconds)
                    limited = successor != seen and await rate_limits.blocked_for(tx, installation_id)
                if successor != seen and not limited:  # only a hint: the event may be an old one that came late
                    await ensure_current(ctx, pull)
                    seen = successor
        return task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
