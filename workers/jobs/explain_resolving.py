"""The job that tells someone, once, why resolving a thread has not closed its finding."""

from contextlib import suppress

from bot.domain.tasks import ExplainResolving
from bot.github.errors import RefusedError
from bot.github.messages import replies as say
from bot.lifecycle.threads import Status
from bot.store import jobs, threads
from workers.steps.desk import open_desk
from workers.steps.replying import reply
from workers.work import Defer, Work


async def run(work: Work, task: ExplainResolving) -> None:
    """People resolve a thread as they reply or push a fix, so it waits for what those come to."""
    async with work.read() as tx:
        thread = await threads.get(tx, task.thread)
        is_talking = await jobs.is_pending(tx, task, ("command", "listen", "question"))
    if not (thread and thread.resolution.by and thread.status is Status.OPEN):
        return
    async with open_desk(work, task.repository, task.number) as desk:
        pull = await desk.pull()
        if not pull.is_open:
            return
        if is_talking or await desk.awaits_review(task, pull):
            raise Defer(work.settings.poll_seconds)
        why, text = (
            ("early", say.RESOLVED_TOO_EARLY) if thread.has_outlived_resolving else ("bare", say.RESOLVING_NEEDS_REASON)
        )
        key, login = f"resolved-{why}-{thread.finding.id}", await work.services.app.login()
        if not await desk.comments.has_said(login, say.reply_marker(key), thread.comment_id):  # as before a restore
            with suppress(RefusedError):  # its thread was deleted, or the pull request locked
                await reply(desk, key, thread.comment_id, text)
