"""The review job. It brings a pull request to where it should be, so it can run any number of times."""

from dataclasses import replace

from bot.changes.mirror import HeadMoved
from bot.domain.report import Report, Verdict
from bot.domain.tasks import RefreshCheck, ReviewPull
from bot.github.errors import RefusedError, UnavailableError
from bot.github.payloads import Pull
from bot.lifecycle.verdict import Skip
from bot.policy.config import Config
from bot.review.verdict import judged
from bot.store import jobs, pulls, rounds, threads
from bot.store.database import Tx, now
from bot.store.rounds import Round
from workers.steps import check_run, publishing, resuming
from workers.steps.analysis import analyse
from workers.steps.code import fetch_code
from workers.steps.desk import Desk, open_desk
from workers.steps.recovery import recover
from workers.steps.supersession import SupersededError
from workers.work import Defer, Work

UNKNOWN_PUSHER = "someone unknown"  # no login has a space


async def run(work: Work, task: ReviewPull) -> None:
    if not task.asked and await _leave_to_a_later_push(work):
        return
    async with open_desk(work, task.repository, task.number) as desk:
        pull = await desk.pull()
        await recover(desk)
        await _record_state(desk, pull)
        if round_ := await _round_to_work_on(desk, task, pull):
            try:
                round_ = await _carry_out(desk, task, pull, round_)
            except (HeadMoved, SupersededError) as change:
                why = change.why if isinstance(change, SupersededError) else Skip.SUPERSEDED
                await check_run.skip(desk, round_, why)
                raise Defer(work.settings.settle_seconds) from None
        else:
            round_ = await desk.latest_round()
    if pull.is_open and round_ and round_.resume_at:  # the job that promised it may have been cancelled since
        raise Defer.until(round_.resume_at)


async def give_up(work: Work, task: ReviewPull, reason: str) -> None:
    """Ends the check as incomplete, with the reason."""
    await _end_incomplete(work, task, reason, for_good=True)


async def postpone(work: Work, task: ReviewPull, reason: str) -> None:
    """Like `give_up`, but the check says when the review will go on, and Defer is raised until then."""
    round_ = await _end_incomplete(work, task, reason, for_good=False)
    if round_ and round_.resume_at:
        raise Defer.until(round_.resume_at)


async def _leave_to_a_later_push(work: Work) -> bool:
    """If there is one, it speaks for this job and for those in between."""
    async with work.read() as tx:
        successor = await jobs.newest_successor(tx, work.job, work.settings.settle_seconds)
    if successor:
        async with work.services.db.write_singly() as tx:
            await jobs.pass_over(tx, work.job, successor)
    return successor is not None


async def _record_state(desk: Desk, pull: Pull) -> None:
    """Its title and author, and whether it has been closed, merged or reopened."""
    if not pull.is_open:
        await publishing.threads_as_posted(desk)  # no later review will look for them, and they still get votes
    elif (pull.title, pull.author.node_id) != (desk.known.title, desk.known.author_id):
        async with desk.work.write() as tx:
            await pulls.amend(tx, desk.known.id, title=pull.title, author_id=pull.author.node_id)
    was_open = desk.known.closed_at is None
    if pull.merged or pull.is_open != was_open:
        last = await desk.latest_round()
        async with desk.work.write() as tx:
            await pulls.set_closed(tx, desk.known.id, not pull.is_open)
            if pull.merged:
                await threads.record_merge(tx, desk.known.id)
            if last:
                await check_run.tell_twins(tx, desk, last.head)
            # Its twins have gone on without it, or its check promises to go on.
            if last and (pull.is_open or last.resume_at or last.account_problem):
                await jobs.add(
                    tx,
                    f"{desk.work.job.key}:state",
                    RefreshCheck(repository=desk.repository.ref, number=desk.number),
                )


async def _end_incomplete(work: Work, task: ReviewPull, reason: str, for_good: bool) -> Round | None:
    async with open_desk(work, task.repository, task.number) as desk:
        if not (round_ := await _round_to_end(desk, task)):
            return await desk.latest_round()
        async with work.read() as tx:
            resume_at = None if for_good else await resuming.after_outage(tx, desk)
        report = round_.report or Report(verdict=Verdict.INCOMPLETE).under(desk.repository.config.gates())
        failures = tuple(dict.fromkeys([*report.failures, reason]))
        # Stored only once it is shown: until then, another attempt may yet finish the review.
        failed = replace(round_, report=judged(report.but(failures=failures)), resume_at=resume_at)
        return await check_run.complete(desk, failed)


async def _round_to_end(desk: Desk, task: ReviewPull) -> Round | None:
    """This job's own, or else the present head's. If GitHub will not say which that is, any unfinished one."""
    last = await desk.latest_round()
    unfinished = last if last and not last.finished_at else None
    if unfinished and unfinished.job_id == desk.work.job.id:
        return unfinished  # a newer head has a job of its own, which may well succeed
    try:
        pull = await desk.pull()
    except (RefusedError, UnavailableError):
        if unfinished:
            return unfinished
        raise
    return await _round_to_work_on(desk, task, pull)


async def _round_to_work_on(desk: Desk, task: ReviewPull, pull: Pull) -> Round | None:
    """An unfinished round is taken up again, or closed if it is out of date."""
    last, job_id, resumed = await desk.latest_round(), desk.work.job.id, None
    if last:
        ours = last.job_id == job_id
        asked_anew = task.asked and not (ours or desk.work.job.retries(last.job_id))
        current = (last.head, last.base_branch) == (pull.head.sha, pull.base.ref) and not asked_anew
        if not last.finished_at:
            if current and pull.is_open:
                return last if ours else await desk.amend(last, job_id=job_id)
            await check_run.skip(desk, last, Skip.SUPERSEDED if pull.is_open else Skip.CLOSED)
        elif current and not last.skipped:
            is_due = last.resume_at and last.resume_at <= now()
            if not (is_due or (last.account_problem and not ours)):
                return None
            resumed = last
    if not pull.is_open:
        return None
    async with desk.work.write() as tx:
        begun = await rounds.begin(tx, desk.known.id, job_id, pull.head.sha, pull.base.ref)
        if resumed:
            await rounds.mark_resumed(tx, resumed, begun)
        if last and last.head != begun.head:
            await check_run.tell_twins(tx, desk, last.head)
    return await check_run.ensure_open(desk, begun, may_exist=False)


async def _carry_out(desk: Desk, task: ReviewPull, pull: Pull, round_: Round) -> Round:
    round_ = await check_run.ensure_open(desk, round_)
    code = await fetch_code(desk, pull)
    if round_.report is None:
        if (gates := code.policy.config.gates(code.change)) != desk.known.gates(gates.default_comment_on):
            async with desk.work.write() as tx:
                await pulls.keep_gates(tx, desk.known.id, gates)
        if not task.asked and (why := await _reason_to_skip(desk, task, pull, code.policy.config)):
            await publishing.threads_as_posted(desk)
            return await check_run.skip(desk, round_, why)
        round_ = await analyse(desk, task, pull, code, round_)
    assert round_.report is not None
    links = desk.links(round_.head, code.fetched.merge_base)
    await publishing.publish(desk, pull, round_.report, code.change, links, code.policy.config.max_comments)
    return await check_run.complete(desk, round_)


async def _reason_to_skip(desk: Desk, task: ReviewPull, pull: Pull, config: Config) -> Skip | None:
    if config.skips_author(pull.author.login) and all(map(config.skips_author, await _pushers(desk, task, pull))):
        return Skip.AUTHOR
    if config.skips_base_branch(pull.base.ref):
        return Skip.BASE_BRANCH
    if desk.known.paused_by:
        return Skip.PAUSED
    if any(config.skips_label(label.name) for label in pull.labels or ()):
        return Skip.LABEL
    return Skip.DRAFT if pull.draft and not config.drafts else None


async def _pushers(desk: Desk, task: ReviewPull, pull: Pull) -> set[str]:
    """Everyone who has pushed to the branch. Only the events say so, since a commit can name any author."""
    async with desk.work.write() as tx:
        pushes = await jobs.pushes(tx, task)
        pushers = {*(desk.known.pushers or ()), *(push.pusher for push in pushes if push.pusher)}
        if not await _account_for(tx, desk, pushes, pull.head.sha):
            pushers.add(UNKNOWN_PUSHER)  # an event can be late, and a push to a closed pull request has none
        await pulls.amend(tx, desk.known.id, pushers=sorted(pushers))
    return pushers


async def _account_for(tx: Tx, desk: Desk, pushes: list[ReviewPull], head: str | None) -> bool:
    """Whether the pushes lead to `head` without a gap, from the opening or from a head that was skipped."""
    replaced = {push.head: push.before for push in pushes}
    while head and not await rounds.was_skipped(tx, desk.known.id, head, Skip.AUTHOR):
        if head not in replaced:
            return False
        head = replaced.pop(head)
    return True
