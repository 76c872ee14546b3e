"""What the running task is working on, for every log line that it writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from bot.domain.tasks import PullTask, RepositoryTask, Task

DELIVERY = "delivery:"
"""How the key of a job begins that a webhook asked for."""

context: ContextVar[Mapping[str, str | int]] = ContextVar("log_context", default=MappingProxyType({}))


@contextmanager
def logging_about(key: str, task: Task, job_id: int | None = None) -> Iterator[None]:
    fields = {
        "delivery": key.removeprefix(DELIVERY) if key.startswith(DELIVERY) else None,
        "repository": task.repository.name if isinstance(task, RepositoryTask) else None,
        "pull_request": task.number if isinstance(task, PullTask) else None,
        "job": job_id,
    }
    token = context.set({name: value for name, value in fields.items() if value})
    try:
        yield
    finally:
        context.reset(token)
