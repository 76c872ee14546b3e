"""Which function does each kind of task."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from workers.jobs import (
    answer_merge_group,
    answer_question,
    expire_data,
    explain_resolving,
    follow_label,
    obey_command,
    poll_reactions,
    probe_model,
    read_reply,
    record_comment,
    refresh_check,
    replay_deliveries,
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
    postpone: Callable[[Work, Any, str], Awaitable[None]] | None = None
    """In place of `give_up` after faults that may pass. It may raise Defer, for one more attempt."""


HANDLERS: dict[str, Handler] = {
    "review": Handler(review_pull.run, review_pull.give_up, review_pull.postpone),
    "refresh": Handler(refresh_check.run),
    "label": Handler(follow_label.run),
    "command": Handler(obey_command.run),
    "record": Handler(record_comment.run),
    "listen": Handler(read_reply.run),
    "resolved": Handler(explain_resolving.run),
    "question": Handler(answer_question.run, answer_question.give_up),
    "rerun": Handler(rerun_check.run),
    "merge-group": Handler(answer_merge_group.run),
    "moved": Handler(track_access.follow_move),
    "access": Handler(track_access.run),
    "poll": Handler(poll_reactions.run),
    "poll-pull": Handler(poll_reactions.poll_pull),
    "replay": Handler(replay_deliveries.run),
    "expire": Handler(expire_data.run),
    "probe": Handler(probe_model.run),
}
