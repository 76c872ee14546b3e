"""The job that reads a comment and does what it asks. Whatever takes long is handed to a job of its own."""

import hashlib
from dataclasses import dataclass
from typing import assert_never

from bot.domain.tasks import AnswerQuestion, ObeyCommand, ReadReply, RefreshCheck, ReviewPull, Task
from bot.github.commands import Command, Verb, find_command, own_words
from bot.github.messages import replies as say
from bot.github.messages.lessons import lessons_reply
from bot.github.messages.phrases import paragraphs
from bot.lifecycle import decisions
from bot.lifecycle.decisions import Commanded, Replied
from bot.lifecycle.threads import Status, Thread
from bot.lifecycle.verdict import Override
from bot.store import jobs, learning, opinions, pulls, repositories, rounds, threads
from bot.store.database import Tx
from workers.steps.desk import Desk, open_desk
from workers.steps.publishing import threads_as_posted
from workers.steps.recovery import recover
from workers.steps.remembering import decline_proposal, list_proposals, offer_exemplar
from workers.steps.replying import reply
from workers.work import Work

LONGEST_REASON = 1000
_DECISIONS: dict[Verb, decisions.Verb] = {Verb.WRONG: "wrong", Verb.DISMISS: "dismiss", Verb.REOPEN: "reopen"}


async def run(work: Work, task: ObeyCommand) -> None:
    command = find_command(task.comment.body, await work.services.app.slug())
    if command is None and task.otherwise:
        async with work.write() as tx:
            await jobs.add(tx, f"{work.job.key}:{task.otherwise.kind}", task.otherwise)
        return
    async with open_desk(work, task.repository, task.number) as desk:
        comment = task.comment
        await recover(desk)
        if comment.thread and not await desk.thread_of(comment):
            await threads_as_posted(desk)  # people can answer a comment before the job that posted it has heard back
        if command is None:
            await _hear_reply(desk, task)
            return
        if not await desk.api.can_write(comment.login):  # never from the cache: access may just have been taken away
            person = hashlib.sha256(comment.user_id.encode()).hexdigest()[:12]
            await reply(desk, f"refusal-{person}", comment.thread, say.REFUSAL)
            return
        await desk.comments.acknowledge(comment.id, in_thread=comment.thread is not None)
        if text := await _Order(desk, task, command).carry_out():
            await reply(desk, f"to-{comment.id}", comment.thread, text)


async def _hear_reply(desk: Desk, task: ObeyCommand) -> None:
    """Keeps a maintainer's plain reply as the reason for their vote, and has it read."""
    comment = task.comment
    thread, reason = await desk.thread_of(comment), own_words(comment.body)[:LONGEST_REASON]
    if thread and reason and await desk.api.can_write(comment.login):
        async with desk.work.write() as tx:
            await opinions.record(tx, thread.key, comment.user_id, comment.login, Replied(reason, comment.at))
            await _have_read(tx, desk, task, thread, reason, dismisses=False)


async def _have_read(tx: Tx, desk: Desk, task: ObeyCommand, thread: Thread, text: str, dismisses: bool) -> None:
    if not desk.known.paused_by:
        reading = ReadReply(
            repository=task.repository,
            number=task.number,
            comment=task.comment,
            thread=thread.key,
            text=text,
            at=task.comment.at or task.received_at,
            dismisses=dismisses,
        )
        await jobs.add(tx, task.comment.job_key(reading.kind), reading)


@dataclass(frozen=True)
class _Order:
    """Each method returns what to say in reply, if the check does not say it already."""

    desk: Desk
    task: ObeyCommand
    command: Command

    async def carry_out(self) -> str | None:
        match verb := self.command.verb:
            case Verb.HELP:
                return say.HELP
            case Verb.LESSONS:
                return paragraphs(await self._lessons(), await list_proposals(self.desk))
            case Verb.DECLINE:
                return await decline_proposal(self.desk, self.command.text)
            case Verb.REVIEW:
                return await self._review()
            case Verb.PAUSE | Verb.RESUME:
                return await self._pause(verb is Verb.PAUSE)
            case Verb.OVERRIDE:
                return await self._override()
            case None:
                return await self._question()
            case Verb.WRONG | Verb.DISMISS | Verb.REOPEN | Verb.REMEMBER:
                return await self._about_finding(verb)
            case _:
                assert_never(verb)

    async def _lessons(self) -> str:
        async with self.desk.work.read() as tx:
            listed = await learning.lesson_list(tx, self.desk.repository.id)
        return lessons_reply(listed.lessons, self.desk.repository.config.learning, self.desk.links(""))

    async def _review(self) -> str | None:
        if not (await self.desk.pull()).is_open:
            return say.CLOSED
        text = self.command.text[:LONGEST_REASON]
        review = ReviewPull(
            repository=self.task.repository,
            number=self.task.number,
            asked=True,
            full=bool(text),
            focus=None if text in ("", "full") else text,
        )
        async with self.desk.work.write() as tx:
            await pulls.amend(tx, self.desk.known.id, sponsored=True)
            await self._then(tx, review)
        return None

    async def _pause(self, paused: bool) -> str | None:
        by = self.task.comment.login if paused else None
        async with self.desk.work.write() as tx:
            if not await pulls.set_paused(tx, self.desk.known.id, by, self.task.received_at):
                return None
            if not paused:
                await self._then(tx, ReviewPull(repository=self.task.repository, number=self.task.number))
        return say.PAUSED if paused else None

    async def _override(self) -> str | None:
        """It holds for the commit that its author had seen a check on, never for one that was pushed meanwhile."""
        if not self.command.text:
            return say.OVERRIDE_NEEDS_REASON
        async with self.desk.work.read() as tx:
            known = await repositories.has_config(tx, self.desk.repository.id)
        if known and not self.desk.repository.config.gates().anywhere:
            return say.OVERRIDE_NEEDS_GATE
        head = (await self.desk.pull()).head.sha
        async with self.desk.work.write() as tx:
            if not (seen := await rounds.as_of(tx, self.desk.known.id, head, self.task.given_by)):
                return say.OVERRIDE_NEEDS_CHECK
            login, reason = self.task.comment.login, self.command.text[:LONGEST_REASON]
            await pulls.override(
                tx, self.desk.known.id, head, Override(login, reason, self.task.given_by, seen.base_branch)
            )
            await self._refresh_check(tx)
        return None

    async def _question(self) -> str | None:
        if not self.command.is_question:
            return say.unknown(self.command)
        question = AnswerQuestion(
            repository=self.task.repository,
            number=self.task.number,
            comment=self.task.comment,
            text=self.command.text,
            about_finding=await self.desk.thread_of(self.task.comment) is not None,
        )
        async with self.desk.work.write() as tx:
            await self._then(tx, question)
        return None

    async def _about_finding(self, verb: Verb) -> str | None:
        known = [thread for thread in await self.desk.threads() if thread.status is not Status.REFUTED]
        comment = self.task.comment
        word, _, rest = self.command.text.partition(" ")
        named = next((thread for thread in known if thread.finding.id == word.strip("`").lower()), None)
        thread = named or await self.desk.thread_of(comment)
        reason = (rest if named else self.command.text)[:LONGEST_REASON]
        if thread is None:
            return say.needs_finding(verb)
        if verb is Verb.REMEMBER:
            return await offer_exemplar(self.desk, thread, reason)
        return await self._decide(thread, verb, reason)

    async def _decide(self, thread: Thread, verb: Verb, reason: str) -> str | None:
        comment = self.task.comment
        decision = Commanded(_DECISIONS[verb], reason, comment.at or self.task.received_at)
        async with self.desk.work.write() as tx:
            if await self._refresh_check(tx):  # a second attempt must not undo a 👍 that came in between
                await opinions.record(tx, thread.key, comment.user_id, comment.login, decision)
                if verb is Verb.DISMISS and reason:
                    await _have_read(tx, self.desk, self.task, thread, reason, dismisses=True)
            decided = await threads.get(tx, thread.key)
        in_vain = verb is not Verb.REOPEN and decided and decided.status is Status.OPEN
        return (
            say.needs_reason(verb) if in_vain and not reason and comment.user_id == self.desk.known.author_id else None
        )

    async def _refresh_check(self, tx: Tx) -> bool:
        return await self._then(tx, RefreshCheck(repository=self.task.repository, number=self.task.number))

    async def _then(self, tx: Tx, task: Task) -> bool:
        """False if an earlier attempt came this far."""
        return await jobs.add(tx, self.task.comment.job_key(task.kind), task)
