"""Writes lessons after new votes, and proposes house rules after maintainers' comments.

It is outside the job inbox, which runs only once there is a GitHub App.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from bot.domain.report import Interruption
from bot.learning.lesson_writing import has_enough_votes, keep_edits, write_lessons
from bot.learning.proposals import propose_rules
from bot.llm.budget import Meter, ModelCall
from bot.llm.claude import Claude
from bot.llm.model import ModelError
from bot.llm.providers import why_no_model
from bot.settings import Settings
from bot.store import counters, learning, lessons, proposals, repositories, spending
from bot.store.database import DATABASE_ERRORS, Database
from bot.store.lessons import LESSON_BACKLOG, RULE_BACKLOG
from workers.runtime.dispatcher import raise_if_cancelled

log = logging.getLogger(__name__)


async def write_lessons_forever(settings: Callable[[], Settings], db: Database) -> None:
    """Writes the lessons that are due, once a poll, until it is cancelled. Set-up may change the settings meanwhile."""
    while True:
        await asyncio.sleep(settings().poll_seconds)
        try:
            await write_ready_lessons(settings(), db)
        except DATABASE_ERRORS as error:
            log.warning("Lessons could not be written: %s", error)
        except Exception:  # the job's boundary; the repository at fault now waits, and the others get their turn
            log.exception("Lessons could not be written.")
        raise_if_cancelled()


async def write_ready_lessons(settings: Settings, db: Database) -> None:
    """Rewrites the lessons of each repository whose batch of votes is complete, under its spending caps."""
    async with db.read() as tx:
        ready = [
            (rewrite, repository_id)
            for topic, rewrite in ((LESSON_BACKLOG, rewrite_lessons), (RULE_BACKLOG, _rewrite_proposals))
            for repository_id in await lessons.due_for_rewrite(tx, settings.poll_seconds, topic)
        ]
    if not ready or why_no_model(settings):
        return
    async with Claude(settings) as model:
        for rewrite, repository_id in ready:
            budget = _LessonBudget(settings, db, repository_id)
            meter = Meter(model, settings.max_dollars_per_review, settings.model_prices, budget)
            await rewrite(settings, db, repository_id, meter)


async def rewrite_lessons(settings: Settings, db: Database, repository_id: int, meter: Meter) -> None:
    """Has the model take in a repository's new votes, if that is due. Without a decision, nothing changes."""
    async with db.write() as tx:
        claim = await lessons.claim_rewrite(tx, repository_id, settings.poll_seconds)
    if claim is None:
        return
    async with db.read() as tx:
        cases, present = await learning.recent_rated(tx, repository_id), await lessons.stored(tx, repository_id)
        exempt, team = await learning.exemptions_of(tx, repository_id), await repositories.team_name(tx, repository_id)
    written = await write_lessons(cases, present, exempt.cases, meter)
    if written is None:
        log.warning(
            "The lessons of %s stay as they were, until another try after %s UTC.", team, f"{claim.retry_at:%F %R}"
        )
        return
    async with db.write() as tx:
        await repositories.lock(tx, repository_id)
        if await lessons.finish_rewrite(tx, claim):
            await lessons.replace(tx, repository_id, keep_edits(written, await lessons.stored(tx, repository_id)))
            if has_enough_votes(cases, exempt.cases):
                await lessons.mark_written(tx, repository_id)


async def _rewrite_proposals(settings: Settings, db: Database, repository_id: int, meter: Meter) -> None:
    """Has the model take in maintainers' new comments, if that is due. Without a decision, the proposals stay."""
    async with db.write() as tx:
        claim = await lessons.claim_rewrite(tx, repository_id, settings.poll_seconds, RULE_BACKLOG)
    if claim is None:
        return
    async with db.read() as tx:
        comments, known = await proposals.comments(tx, repository_id), await proposals.rules(tx, repository_id)
    if (written := await propose_rules(comments, known, meter)) is not None:
        async with db.write() as tx:
            await repositories.lock(tx, repository_id)
            if await lessons.finish_rewrite(tx, claim):
                await proposals.save(tx, repository_id, written)


@dataclass(frozen=True)
class _LessonBudget:
    """Counts lessons as one more pull request, so that a stream of votes cannot use up what the reviews need."""

    settings: Settings
    db: Database
    repository_id: int

    async def reserve(self, call: ModelCall) -> int:
        async with self.db.write() as tx:
            reservation = await spending.reserve_within_caps(
                tx, self.settings, self.repository_id, spending.NO_PULL, call.usage.dollars, outsider=False
            )
        if reservation is None:
            raise ModelError("The running reviews hold the rest of today's cap.", interruption=Interruption.DAILY_CAP)
        return reservation

    async def settle(self, reservation: int, call: ModelCall | None) -> None:
        async with self.db.write() as tx:
            if await spending.settle(tx, reservation, call.usage.dollars if call else 0) and call:
                await counters.add(tx, counters.cost(call.usage))
