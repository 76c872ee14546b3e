"""Which function does each kind of task."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bot.domain import tasks
from workers import (
    answer_merge_group,
    answer_question,
    obey_command,
    poll_reactions,
    refresh_check,
    rerun_check,
    review_pull,
    track_access,
)
from workers.work import Work


@dataclass(frozen=True)
class Handler:
    run: Callable[[Work, Any], Awaitable[None]]
    give_up: Callable[[Work, Any, str], Awaitable[None]] | None = None
    """Tells whoever is waiting that the job has failed, and why."""


HANDLERS: dict[type, Handler] = {
    tasks.ReviewPull: Handler(review_pull.run, review_pull.give_up),
    tasks.RefreshCheck: Handler(refresh_check.run),
    tasks.ObeyCommand: Handler(obey_command.run),
    tasks.AnswerQuestion: Handler(answer_question.run, answer_question.give_up),
    tasks.RerunCheck: Handler(rerun_check.run),
    tasks.AnswerMergeGroup: Handler(answer_merge_group.run),
    tasks.RepositoryMoved: Handler(track_access.follow_move),
    tasks.AccessChanged: Handler(track_access.run),
    tasks.PollReactions: Handler(poll_reactions.run),
}
