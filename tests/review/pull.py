"""A pull request without GitHub or a database: each push goes through the pipeline with what the last one left."""

import asyncio

from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.policy.load import load_policy
from bot.review.incremental import patches_of
from bot.review.inputs import PriorFindings, ReviewInput
from bot.review.pipeline import review_and_track
from tests.support import sample
from tests.support.model.client import metered
from tests.support.repos import BareRepo


class Pull:
    """After a push, `report` and the model's requests are those of its review alone."""

    def __init__(self, folder, model, base, keeps_old_heads=True):
        self._repo, self._model, self._keeps_old_heads = BareRepo(folder / "pull.git"), model, keeps_old_heads
        self._base = self._repo.commit("main", sample.BASE | base)
        self._head, self._prior = None, PriorFindings()

    def move_base(self, files):
        self._base = self._repo.commit("main", files, parents=[self._base])

    def push(self, files):
        """Adds a commit, and returns the verdict."""
        self._review(self._repo.commit("topic", files, parents=[self._head or self._base]))
        return self.report.verdict

    def force_push(self, files):
        """Makes it one commit of `files` on the base's tip, and returns what the finder was shown of it."""
        self._review(self._repo.commit("topic", files, parents=[self._base]))
        assert self.report.complete
        return "".join(asked.text for asked in self._model.asked("find"))

    @property
    def tracked(self):
        """Its one finding, which no push may turn into two."""
        [only] = self._prior.tracked
        return only

    @property
    def severities(self):
        """Each that the finding has had while open. A second one is announced as a rise."""
        return [rating.severity for rating in self.tracked.ratings]

    def _review(self, head):
        git, before = Git(self._repo.path), self._head if self._keeps_old_heads else None
        change = load_change(git, self._base, head)
        prior = self._prior.with_pushes(git, change, head, reviewed_at=before, findings_at=before)
        inputs = ReviewInput(change, change.base, load_policy(change.base, list(change.by_path)), "main", prior=prior)

        self._model.requests.clear()
        outcome = asyncio.run(self._run_pipeline(inputs))
        self.report, self._head = outcome.report, head
        self._prior = PriorFindings(outcome.tracked, patches=patches_of(change, self.report.coverage.reviewed))

    async def _run_pipeline(self, inputs):
        async with metered(self._model) as meter:
            return await review_and_track(inputs, meter)
