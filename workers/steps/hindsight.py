"""Bringing the task of a late event up to date, so that it undoes nothing that has happened since."""

from datetime import datetime

from bot.domain.tasks import ObeyCommand, Repository, RepositoryTask, Task
from workers.steps.installation import present_repositories
from workers.work import Work


class Hindsight:
    """It asks GitHub once for each installation, so keep one only for a short while."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._installations: dict[int, dict[int, Repository] | None] = {}

    async def revise(self, task: Task, happened_at: datetime) -> Task | None:
        """None if nothing is left to do."""
        if not isinstance(task, RepositoryTask):
            return task
        if task.installation_id not in self._installations:
            self._installations[task.installation_id] = await present_repositories(self._work, task.installation_id)
        repository = (self._installations[task.installation_id] or {}).get(task.repository.github_id)
        if repository is None:
            return None
        if isinstance(task, ObeyCommand):  # an override or a pause goes by when it was said
            task = task.model_copy(update={"received_at": happened_at})
        return task.model_copy(update={"repository": repository})
