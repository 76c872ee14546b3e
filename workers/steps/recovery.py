"""Catching up with Keeneye's own comments, after a restore or the loss of the database."""

import uuid

from bot.domain.events import finding_events
from bot.domain.tasks import PollReactions, ReviewPull
from bot.github.reviews import Reviews
from bot.lifecycle.recovery import Record
from bot.lifecycle.threads import Posted
from bot.store import events, jobs, opinions, pulls, rounds, threads
from bot.store.database import Tx, now
from workers.steps.desk import Desk


async def recover(desk: Desk) -> None:
    """Takes in the findings and decisions that the pull request shows and the database lacks. Once is enough."""
    if desk.known.recovered:
        return
    posted = await Reviews(desk.api, desk.number).records(await desk.work.services.app.login())
    async with desk.work.write() as tx:
        if await pulls.mark_recovered(tx, desk.known.id) and posted:
            await _adopt(tx, desk, posted)
            await jobs.keep_going(tx, PollReactions(installation_id=desk.repository.ref.installation_id))


async def _adopt(tx: Tx, desk: Desk, posted: dict[str, tuple[Record, Posted]]) -> None:
    known = {thread.finding.id: thread.tracked for thread in await threads.of_pull(tx, desk.known.id)}
    newer = [record.tracked for name, (record, _) in posted.items() if record.is_ahead_of(known.get(name))]
    result_id = uuid.uuid4().hex
    opened = await threads.record(tx, desk.known.id, result_id, newer)
    await events.append(tx, desk.repository.id, list(finding_events(desk.api.name, result_id, opened)))
    if newer and (last := await rounds.latest(tx, desk.known.id)) and last.finished_at:
        await rounds.amend(tx, last, resume_at=now())  # they may be from another commit, so it is reviewed again
    await jobs.add(tx, f"recovered:{result_id}", ReviewPull(repository=desk.repository.ref, number=desk.number))
    for thread in await threads.of_pull(tx, desk.known.id):
        if thread.finding.id in posted:
            record, place = posted[thread.finding.id]
            await threads.mark_posted(tx, {thread.key: place})
            await threads.mark_heading(tx, [thread.key], record.heading)
            if record.resolution.is_ahead_of(thread.resolution):
                await threads.mark_resolution(tx, [thread.key], record.resolution)
            for user_id, login, decision in record.decisions_missing_from(thread.opinions):
                await opinions.record(tx, thread.key, user_id, login, decision)
