"""Keeneye as an entrant: one pull request in and one file of findings out, as ReviewBench's contract asks."""

import asyncio
from pathlib import Path

from pydantic import BaseModel

from bot.changes.scratch import scratch_repository
from bot.domain.report import Report
from bot.evaluation.inputs import change_of, open_clone, review_input_of
from bot.evaluation.reviewbench.cases import PullRequest
from bot.evaluation.run import claim_of
from bot.evaluation.setting import EvalSetting
from bot.llm.budget import Meter
from bot.llm.claude import Claude
from bot.review.inputs import ReviewInput
from bot.review.pipeline import review
from bot.settings import Settings


class SubmittedFinding(BaseModel):
    file: str
    start_line: int
    end_line: int
    message: str
    producer: str


class Submission(BaseModel):
    pr: dict[str, str | int]
    agent: str
    findings: list[SubmittedFinding]


def enter(
    pull: PullRequest, repo: Path, agent: str, setting: EvalSetting, settings: Settings
) -> tuple[Report, Submission]:
    """Reviews it as `keeneye eval run` would. Folded findings are submitted too."""
    case = pull.case()
    with scratch_repository(open_clone(repo)) as git:
        inputs = review_input_of(git, case, change_of(git, case), setting, "main")
        report = asyncio.run(_review(inputs, setting.applied_to(settings)))
    findings = [
        SubmittedFinding(
            file=it.place.file, start_line=it.place.first, end_line=it.place.last, message=it.text, producer=agent
        )
        for it in (claim_of(finding, inputs) for finding in report.findings)
    ]
    named = pull.model_dump(include={"repo", "pr_number", "base", "head"})
    return report, Submission(pr=named, agent=agent, findings=findings)


async def _review(inputs: ReviewInput, settings: Settings) -> Report:
    async with Claude(settings) as model:
        return await review(inputs, Meter(model, settings.max_dollars_per_review, settings.model_prices))
