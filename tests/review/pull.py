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
    def __init__(self, folder, model, base, keeps_old_heads=True):
        self._repo, self._model, self._keeps_old_heads = BareRepo(folder / "pull.git"), model, keeps_old_heads
        self._base = self._repo.commit("main", sample.BASE | base)
        self._head, self._patches, self._tracked = None, {}, ()

    def move_base(self, files):
        self._base = self._repo.commit("main", files, parents=[self._base])

    def push(self, files):
        """Reviews one commit of `files` on the base's tip, and returns what the finder was shown of it."""
        git, head = Git(self._repo.path), self._repo.commit("topic", files, parents=[self._base])
        change = load_change(git, self._base, head)
        ours = {*self._patches, *change.by_path}
        pushed = load_change(git, self._head, head, only=ours) if self._head and self._keeps_old_heads else None
        prior = PriorFindings(self._tracked, head=head, patches=self._patches, pushed=pushed, moved=pushed)
        inputs = ReviewInput(change, change.base, load_policy(change.base, list(change.by_path)), "main", prior=prior)

        self._model.requests.clear()
        outcome = asyncio.run(self._review(inputs))
        assert outcome.report.complete
        self.findings, self._head, self._tracked = outcome.report.findings, head, outcome.tracked
        self._patches = patches_of(change, [change.by_path[path] for path in outcome.report.coverage.reviewed])
        return "".join(asked.text for asked in self._model.asked("find"))

    async def _review(self, inputs):
        async with metered(self._model) as meter:
            return await review_and_track(inputs, meter)
