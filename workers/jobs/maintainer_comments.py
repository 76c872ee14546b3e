"""The job that keeps a maintainer's inline comment, if Keeneye reviewed those lines and said nothing."""

import asyncio

from bot.domain.redaction import redact
from bot.domain.tasks import RecordComment
from bot.github.commands import find_command, unquoted_text
from bot.learning.proposals import MaintainerComment, was_silent
from bot.store import proposals, queue, repositories, review_runs
from bot.structure.secrets import mask
from workers.job_context import Defer, JobContext
from workers.pull.context import PullContext, open_pull

MAX_BODY_CHARS = 1000
MAX_CODE_LINES = 6
MAX_LINE_CHARS = 200


async def record_comment(job: JobContext, task: RecordComment) -> None:
    async with open_pull(job, task.repository, task.number) as ctx:
        if task.deleted:
            async with job.write() as tx:
                await proposals.delete_comment(tx, ctx.repository.id, task.comment.id)
            return
        async with job.read() as tx:
            recorded = await proposals.is_recorded(tx, ctx.repository.id, task.comment.id)
        if not (recorded or await _should_record(ctx, task)):
            return
        comment = await asyncio.to_thread(_redacted_comment, ctx, task, await job.services.app.slug())
        async with job.write() as tx:
            await proposals.record_comment(tx, ctx.repository.id, comment, task.comment.written_at)


async def _should_record(ctx: PullContext, task: RecordComment) -> bool:
    """Whether a maintainer wrote it, on lines where a review was silent. GitHub is asked last, which is seldom."""
    comment = task.comment
    async with ctx.read() as tx:
        if not (await repositories.config_of(tx, ctx.repository.id)).learning:
            return False
        if task.number in await queue.awaiting_review(tx, task.repository.github_id, comment.commit):
            raise Defer(ctx.settings.poll_seconds)
        report = await review_runs.report_on(tx, ctx.stored.id, comment.commit)
    if report is None or not was_silent(report, comment):
        return False
    return await ctx.services.can_write(ctx.api, comment.login)


def _redacted_comment(ctx: PullContext, task: RecordComment, slug: str) -> MaintainerComment:
    """Returns the comment to store, without secrets. One that was edited into a command gets an empty body."""
    comment, secrets = task.comment, ctx.settings.secrets
    body = "" if find_command(comment.body, slug) else unquoted_text(mask(redact(comment.body, secrets)))
    rows = [row for row in redact(comment.diff_hunk, secrets).split("\n") if not row.startswith("@@")]
    # Secrets are looked for in the code as its file has it, without the diff's signs.
    code = mask("\n".join(row[1:] for row in rows), comment.path).split("\n")
    hunk = [row[:1] + line for row, line in zip(rows, code, strict=False)]
    return MaintainerComment(
        id=comment.id,
        pull=task.number,
        login=comment.login,
        path=comment.path,
        code="\n".join(line.rstrip()[:MAX_LINE_CHARS] for line in hunk[-MAX_CODE_LINES:]),
        body=body[:MAX_BODY_CHARS],
        url=f"{ctx.api.url}/pull/{task.number}#discussion_r{comment.id}",
    )
