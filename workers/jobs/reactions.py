"""The job that reads one installation's reactions and resolved threads, for as long as the App is installed."""

import logging
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bot.domain.tasks import ExplainResolving, PollPull, PollReactions, RefreshCheck
from bot.github.app import NoAccessError, TokenScope
from bot.github.client import Client
from bot.github.comments import CommentsApi
from bot.github.errors import RefusedError, UnavailableError
from bot.github.payloads import User
from bot.github.reactions import MAX_NODES_PER_QUERY, ReactionPoll, Thumb, read_reactions
from bot.github.repository import RepositoryApi
from bot.lifecycle.decisions import MaintainerVote, Reacted, ThreadResolution, ThreadResolver
from bot.store import findings, queue
from bot.store.database import Tx, now
from bot.store.findings import PolledComment
from workers.job_context import Defer, JobContext

log = logging.getLogger(__name__)

POLLS_BETWEEN_TRIES_WITHOUT_ACCESS = 60
_PERMISSIONS = ("metadata", "pull_requests")


async def poll_reactions(job: JobContext, task: PollReactions) -> None:
    """Reads the reactions and threads that are due, and then schedules itself again."""
    began, pause = now(), job.settings.poll_seconds
    try:
        async with job.github(TokenScope(task.installation_id, read_only=_PERMISSIONS)) as client:
            while True:
                async with job.read() as tx:
                    batch = await findings.due_for_polling(tx, task.installation_id, began, MAX_NODES_PER_QUERY)
                if not batch:
                    break
                await _poll(job, client, batch)
    except (RefusedError, UnavailableError) as error:
        log.warning("The reactions of installation %d could not be read: %s", task.installation_id, error)
        pause *= POLLS_BETWEEN_TRIES_WITHOUT_ACCESS if isinstance(error, NoAccessError) else 1
    raise Defer(pause)


async def poll_pull(job: JobContext, task: PollPull) -> None:
    """Reads one pull request's threads out of turn."""
    async with job.read() as tx:
        comments = await findings.polled_comments_of(tx, task.repository, task.number)
    if comments:
        async with job.github(TokenScope(task.installation_id, read_only=_PERMISSIONS)) as client:
            for start in range(0, len(comments), MAX_NODES_PER_QUERY):
                await _poll(job, client, comments[start : start + MAX_NODES_PER_QUERY])


async def _poll(job: JobContext, client: Client, batch: Sequence[PolledComment]) -> None:
    batch, began = await _with_thread_ids(job, client, batch), now()
    thread_ids = [it.thread_node_id for it in batch if it.thread_node_id and not it.closed_at]
    token_was_young = (await client.token()).is_young  # to such a token, any comment may look deleted
    poll = await read_reactions(client, [polled.node_id for polled in batch], thread_ids)
    async with job.read() as tx:
        known = await findings.votes_on(tx, [polled.row_id for polled in batch])
    gone = set()
    for polled in batch:
        api = RepositoryApi(client, polled.repository.name)
        try:
            if polled.node_id in poll.votes:
                await _record_votes(job, api, polled, poll.votes[polled.node_id], known[polled.row_id])
            elif polled.node_id in poll.deleted and not token_was_young:
                await api.pull(polled.number)  # losing sight of a repository looks just like a deleted comment
                gone.add(polled.node_id)
            if polled.thread_node_id in poll.resolved:
                await _record_resolver(job, api, polled, poll.resolved[polled.thread_node_id])
        except RefusedError as error:
            log.warning("The reactions in %s were left as they were: %s", api.name, error)
    async with job.write() as tx:
        await findings.reschedule_polls(tx, batch, gone, job.settings.poll_seconds)
        await _record_unresolved(tx, batch, poll, began)
    job.services.wake()


async def _with_thread_ids(job: JobContext, client: Client, batch: Sequence[PolledComment]) -> Sequence[PolledComment]:
    """Looks up the threads of new comments, in one request for each pull request. A comment does not name its own."""
    lacking = [polled for polled in batch if not (polled.thread_node_id or polled.closed_at)]
    found: dict[str, str] = {}
    for name, number in {(polled.repository.name, polled.number) for polled in lacking}:
        try:
            found |= await CommentsApi(RepositoryApi(client, name), number).thread_ids()
        except RefusedError as error:
            log.warning("The threads in %s could not be read: %s", name, error)
    if new := [polled for polled in lacking if polled.node_id in found]:
        async with job.write() as tx:
            for polled in new:
                await findings.mark_thread_node(tx, polled.row_id, found[polled.node_id])
    return [replace(it, thread_node_id=found.get(it.node_id, it.thread_node_id)) for it in batch]


async def _record_resolver(job: JobContext, api: RepositoryApi, polled: PolledComment, user: User | None) -> None:
    """Records who resolved a thread. One that Keeneye or an outsider resolved is no decision."""
    known = polled.resolution.by
    if user and known and user.node_id == known.user_id:
        return
    decides = user is not None and await job.services.can_write(api, user.login)
    resolver = ThreadResolver(user_id=user.node_id, login=user.login) if user and decides else None
    if resolver != known:
        async with job.write() as tx:
            await findings.mark_resolution(tx, [polled.row_id], polled.resolution.but(by=resolver))
            await _queue_refresh(tx, polled)
            if resolver:
                explaining = ExplainResolving(repository=polled.repository, number=polled.number, thread=polled.row_id)
                await queue.add(tx, uuid.uuid4().hex, explaining, job.settings.settle_seconds)


async def _record_unresolved(tx: Tx, batch: Sequence[PolledComment], poll: ReactionPoll, at: datetime) -> None:
    """Records the unresolved threads. Anyone's unresolving ends a dismissal, since a poll cannot tell who did it."""
    unresolved = [polled for polled in batch if polled.thread_node_id in poll.unresolved]
    await findings.mark_resolution(tx, [polled.row_id for polled in unresolved], ThreadResolution(unresolved_at=at))
    for polled in unresolved:
        if polled.resolution.by:
            await _queue_refresh(tx, polled)


async def _queue_refresh(tx: Tx, polled: PolledComment) -> None:
    await queue.add(tx, uuid.uuid4().hex, RefreshCheck(repository=polled.repository, number=polled.number))


async def _record_votes(
    job: JobContext,
    api: RepositoryApi,
    polled: PolledComment,
    thumbs: Mapping[User, Thumb],
    known: Mapping[str, MaintainerVote],
) -> None:
    voters = {user.node_id for user in thumbs}
    changes = [
        (user_id, vote.login, Reacted(None, None))
        for user_id, vote in known.items()
        if vote.reaction and user_id not in voters
    ]
    for user, thumb in thumbs.items():
        changed = known.get(user.node_id, MaintainerVote(login="")).is_changed_by(thumb.vote, thumb.at)
        if changed and await job.services.can_write(api, user.login):
            changes.append((user.node_id, user.login, Reacted(thumb.vote, thumb.at)))
    if changes:
        async with job.write() as tx:
            before = await findings.get(tx, polled.row_id)
            for change in changes:
                await findings.record_decision(tx, polled.row_id, *change)
            after = await findings.get(tx, polled.row_id)
            if before and after and before.dismissal != after.dismissal:
                await _queue_refresh(tx, polled)
