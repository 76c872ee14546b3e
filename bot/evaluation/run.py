"""Working through a plan, several trials at a time, and saving each step as it ends."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.changes.change import Change
from bot.changes.git import Git
from bot.changes.process import GitError
from bot.domain.errors import InputError
from bot.evaluation.folder import RunFolder, Trial
from bot.evaluation.plan import Plan, Step
from bot.evaluation.results import Result
from bot.evaluation.spending import Account, Ledger
from bot.evaluation.subjects import change_of
from bot.evaluation.trial import judged, reviewed
from bot.llm.claude import Claude
from bot.llm.model import ModelError
from bot.settings import Settings


@dataclass
class Run:
    plan: Plan
    folder: RunFolder
    ledger: Ledger
    repositories: Mapping[str, Git]
    progress: Callable[[Trial, str], None]
    stopped_by: str | None = None

    async def work_through(self, trials: Sequence[Trial], jobs: int) -> None:
        queue = iter(trials)
        async with asyncio.TaskGroup() as group:
            for _ in range(jobs):
                group.create_task(self._work(queue))

    async def _work(self, queue: Iterator[Trial]) -> None:
        while not self.stopped_by and (trial := next(queue, None)):
            with self.folder.claim(trial) as ours:
                try:
                    self.progress(trial, await self._try(trial) if ours else "left to another process")
                except* ModelError as errors:  # no client could be made
                    self.stopped_by = str(errors.exceptions[0])
                except* (GitError, InputError) as errors:
                    self.stopped_by = f"{trial.name}: {errors.exceptions[0]}"

    async def _try(self, trial: Trial) -> str:
        git, result = self.repositories[trial.case.repository], self.folder.result(trial)
        if not (steps := self.plan.steps(result)):
            return "done by another process"
        change = await asyncio.to_thread(change_of, git, trial.case)
        if Step.REVIEW in steps:
            result = await self._review(git, trial, change, result)
        if result is None:
            return "stopped, and not counted"
        done = [self._outcome(trial, result)] if Step.REVIEW in steps else []
        if Step.JUDGE in steps and result.needs_judge:
            done.append(await self._judge(git, trial, change, result))
        return "; ".join(done)

    async def _review(self, git: Git, trial: Trial, change: Change, earlier: Result | None) -> Result | None:
        async with self._account(trial, trial.setting.applied_to(self.plan.settings)) as account:
            result, dossier = await reviewed(git, trial, change, self.plan, account)
        if account.halt:  # a review that was refused a request is not the review that was planned
            return None
        if earlier:
            result = result.but(earlier_failures=(*earlier.earlier_failures, earlier.failure))
        self.folder.save(trial, result, dossier)
        return result

    def _outcome(self, trial: Trial, result: Result) -> str:
        if not result.failure:
            return "reviewed"
        told = " ".join([f"reviewed, but failed ({result.failure}).", *self.folder.dossier(trial).causes])
        return "".join(filter(str.isprintable, told)).rstrip(".")

    async def _judge(self, git: Git, trial: Trial, change: Change, result: Result) -> str:
        dossier = self.folder.dossier(trial)
        async with self._account(trial, self.plan.settings) as account:
            try:
                while result.needs_judge:
                    result, dossier = await judged(git, trial.case, change, result, dossier, self.plan.note, account)
                    self.folder.save(trial, result, dossier)
            except ModelError as error:
                return f"not judged: {error}"
        return "judged"

    @asynccontextmanager
    async def _account(self, trial: Trial, settings: Settings) -> AsyncIterator[Account]:
        async with Claude(settings) as model:
            await model.connect()  # loading the SDK is no part of a review's time
            account = Account(model, self.ledger, f"{self.folder.path.name}/{trial.name}", settings)
            yield account
        if account.halt:
            self.stopped_by = str(account.halt)
