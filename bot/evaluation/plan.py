"""What a run is to do, how much of that is left, and about what the rest will cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from bot.changes.git import Git
from bot.domain.errors import InputError
from bot.domain.report import TokenCounts
from bot.evaluation.corpus import Arm, CorpusCase, CorpusRepository, Selection
from bot.evaluation.folder import RunFolder, Trial
from bot.evaluation.inputs import change_of
from bot.evaluation.results import TrialResult
from bot.evaluation.setting import EvalSetting, ReviewerKind
from bot.llm.budget import cost_in_dollars
from bot.policy.config import Effort
from bot.review.batches import STRATEGIES
from bot.review.listing import marked
from bot.settings import Settings

CHARACTERS_PER_TOKEN = 3.5
# Assumptions, in tokens. The ceiling does not rest on them: it is checked again before every request.
PIPELINE_CONTEXT = 18_000  # instructions, exemplars, the rest of the changed files and related code
READ_IN_A_TURN = 2_000
USUAL_READING_TURNS = 2
ANSWER = {Effort.QUICK: 2_000, Effort.STANDARD: 3_000, Effort.DEEP: 6_000}  # of each pass
JUDGE_CONTEXT = 3_000
JUDGE_ANSWER = 1_000


class TrialStep(Enum):
    REVIEW = auto()
    JUDGE = auto()


@dataclass(frozen=True)
class RunPlan:
    trials: Sequence[Trial]
    settings: Settings
    repositories: Mapping[str, CorpusRepository]
    ceiling: float
    near_lines: int
    allowed: set[TrialStep]
    retry_failed: bool
    note: str
    timed: bool

    def steps(self, result: TrialResult | None) -> set[TrialStep]:
        """Returns what is left to do for a trial that has this result so far."""
        if TrialStep.REVIEW in self.allowed and (result is None or (self.retry_failed and result.failure)):
            return self.allowed
        return self.allowed & {TrialStep.JUDGE} if result and result.needs_judge else set()

    def outstanding(self, folder: RunFolder) -> dict[Trial, set[TrialStep]]:
        return {trial: steps for trial in self.trials if (steps := self.steps(folder.result(trial)))}

    def require_same_models(self, folder: RunFolder) -> None:
        """Refuses a folder that holds reviews by another model.

        A setting's name leaves out the model when the environment chose it.
        """
        for result in folder.results() if TrialStep.REVIEW in self.allowed else ():
            if result.model != (model := EvalSetting.parse(result.setting).applied_to(self.settings).review_model):
                raise InputError(
                    f"{folder.path} holds reviews by {result.model}, and KEENEYE_REVIEW_MODEL is now {model}. "
                    f"Compare them with --setting model={model}, or use another --name."
                )


def require_same_cases(folder: RunFolder, selection: Selection) -> None:
    digests = {case.id: case.digest for case in selection.cases}
    for result in folder.results():
        if any((case.arm is Arm.PULL_REQUEST) != (result.arm is Arm.PULL_REQUEST) for case in selection.cases):
            raise InputError(f"{folder.path} holds reviews of another benchmark, scored otherwise. Use another --name.")
        if result.case in digests and result.case_digest not in (None, digests[result.case]):
            raise InputError(
                f"{result.case} was edited after it was reviewed. "
                f"Delete its files in {folder.path / 'results'}, or use another --name."
            )


def side_by_side(cases: Sequence[CorpusCase], settings: Sequence[EvalSetting], repeats: int) -> list[Trial]:
    """Lists the trials of every case under every setting.

    The settings take turns at going first, since whichever follows finds the prompt cache warm.
    """
    return [
        Trial(case, settings[(number + repeat + turn) % len(settings)], repeat + 1)
        for repeat in range(repeats)
        for number, case in enumerate(cases)
        for turn in range(len(settings))
    ]


def already_reviewed(folder: RunFolder, cases: Sequence[CorpusCase], settings: Sequence[EvalSetting]) -> list[Trial]:
    """Lists the trials that have a result, under any setting if none is named."""
    by_id = {case.id: case for case in cases}
    return [
        Trial(by_id[result.case], setting, result.repeat)
        for result in folder.results()
        if result.case in by_id and ((setting := EvalSetting.parse(result.setting)) in settings or not settings)
    ]


def estimate(work: Mapping[Trial, set[TrialStep]], repositories: Mapping[str, Git], settings: Settings) -> float:
    sizes = {case: _diff_tokens(repositories[case.repository], case) for case in {trial.case for trial in work}}
    total = 0.0
    for trial, steps in work.items():
        if TrialStep.REVIEW in steps:
            model = trial.setting.applied_to(settings).review_model
            total += cost_in_dollars(model, _review_tokens(trial, sizes[trial.case]), settings.model_prices)
        if TrialStep.JUDGE in steps:
            tokens = TokenCounts(cache_write=JUDGE_CONTEXT + sizes[trial.case], output=JUDGE_ANSWER)
            questions = 2 if trial.case.arm is Arm.PULL_REQUEST else 1  # the matching is asked apart
            total += questions * cost_in_dollars(settings.review_model, tokens, settings.model_prices)
    return total


def _diff_tokens(git: Git, case: CorpusCase) -> int:
    if not (files := change_of(git, case).files):
        raise InputError(f"{case.id} leaves nothing to review. Take it out of the selection.")
    return int(sum(len(marked(file.lines)) for file in files) / CHARACTERS_PER_TOKEN)


def _review_tokens(trial: Trial, diff: int) -> TokenCounts:
    reviewer, effort = trial.setting.reviewer, trial.setting.effort
    if reviewer is ReviewerKind.BARE:
        return TokenCounts(input=diff, output=ANSWER[effort])
    strategy = STRATEGIES[effort]
    finders, passes = (len(strategy.finders), len(strategy.passes)) if reviewer is ReviewerKind.KEENEYE else (1, 1)
    prompt = diff + (0 if reviewer is ReviewerKind.AGENT else PIPELINE_CONTEXT)
    turns = min(strategy.reading_turns, USUAL_READING_TURNS)
    return TokenCounts(
        cache_write=prompt + finders * turns * READ_IN_A_TURN,
        cache_read=(finders * (turns + passes) - 1) * prompt,
        output=finders * passes * ANSWER[effort],
    )
