"""Bringing the task of a late event up to date, so that it undoes nothing that has happened since."""

from datetime import datetime

from bot.domain.tasks import Access, AccessChanged, ObeyCommand, Repository, RepositoryTask, Task
from workers.steps.installation import present_repositories
from workers.work import Work


class Hindsight:
    """It asks GitHub once for each installation, so keep one only for a short while."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._installations: dict[int, dict[int, Repository] | None] = {}

    async def revise(self, task: Task, happened_at: datetime) -> Task | None:
        """None if nothing is left to do."""
        if task.installation_id not in self._installations:
            self._installations[task.installation_id] = await present_repositories(self._work, task.installation_id)
        present = self._installations[task.installation_id]
        if isinstance(task, AccessChanged):
            return _still_true(task, present)
        if isinstance(task, ObeyCommand):  # an override or a pause goes by when it was said
            task = task.model_copy(update={"received_at": happened_at})
        if isinstance(task, RepositoryTask):  # a job would take the old name and installation for news
            repository = (present or {}).get(task.repository.github_id)
            return task.model_copy(update={"repository": repository}) if repository else None
        return task


def _still_true(task: AccessChanged, present: dict[int, Repository] | None) -> AccessChanged | None:
    if task.is_partial_removal:  # its job asks GitHub
        return task
    if task.github_ids is None and (task.access is Access.GRANTED) == (present is None):
        return None
    present = present or {}
    ids = task.github_ids and tuple(it for it in task.github_ids if it in present)
    added = tuple(present[it.github_id] for it in task.added if it.github_id in present)
    return None if ids == () else task.model_copy(update={"github_ids": ids, "added": added})
