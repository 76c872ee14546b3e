"""Bringing the task of a late event up to date, so that it undoes nothing that has happened since."""

from datetime import datetime

from bot.domain.tasks import Access, AccessChanged, ObeyCommand, Repository, RepositoryTask, Task
from bot.github.app import NoAccessError, Scope
from workers.work import Work


class Hindsight:
    """It asks GitHub once for each installation, so keep one only for a short while."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._installations: dict[int, dict[int, Repository] | None] = {}

    async def revise(self, task: Task, happened_at: datetime) -> Task | None:
        """None if nothing is left to do."""
        if task.installation_id not in self._installations:
            self._installations[task.installation_id] = await self._repositories(task.installation_id)
        present = self._installations[task.installation_id]
        if isinstance(task, AccessChanged):
            return _still_true(task, present)
        if isinstance(task, ObeyCommand):  # an override or a pause goes by when it was said
            task = task.model_copy(update={"received_at": happened_at})
        if isinstance(task, RepositoryTask):  # a job would take the old name and installation for news
            repository = (present or {}).get(task.repository.github_id)
            return task.model_copy(update={"repository": repository}) if repository else None
        return task

    async def _repositories(self, installation_id: int) -> dict[int, Repository] | None:
        """None if the installation is suspended or gone."""
        self._work.services.app.forget(installation_id)  # a token from before the outage proves nothing
        try:
            async with self._work.github(Scope(installation_id, read_only=("metadata",))) as client:
                return {
                    it["id"]: Repository(github_id=it["id"], name=it["full_name"], installation_id=installation_id)
                    async for it in client.pages("/installation/repositories", "repositories")
                }
        except NoAccessError as error:
            if error.status in (403, 404):
                return None
            raise


def _still_true(task: AccessChanged, present: dict[int, Repository] | None) -> AccessChanged | None:
    granted = task.access is Access.GRANTED
    if task.github_ids is None and granted == (present is None):
        return None
    present = present or {}
    ids = task.github_ids and tuple(it for it in task.github_ids if (it in present) == granted)
    added = tuple(present[it.github_id] for it in task.added if it.github_id in present)
    return None if ids == () else task.model_copy(update={"github_ids": ids, "added": added})
