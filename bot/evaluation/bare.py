"""The baseline: the same model, the diff, and one plain request for bugs."""

from pydantic import BaseModel

from bot.changes.change import Change
from bot.domain.finding import Side, Stage
from bot.evaluation.exchange import ask
from bot.evaluation.places import place_at_head
from bot.evaluation.results import Claim
from bot.llm.meter import Meter
from bot.llm.prompts import render
from bot.policy.config import Effort
from bot.review.answers import Text
from bot.review.listing import marked
from bot.review.reviewer import THINKING


class Bug(BaseModel):
    file: Text
    description: Text
    line: int
    removed: bool = False


class Bugs(BaseModel):
    bugs: list[Bug]


async def bare_review(change: Change, effort: Effort, meter: Meter) -> tuple[Claim, ...]:
    prompt = render("bare", files=change.files, marked=marked)
    answer = await ask(meter, Stage.FIND, prompt, "report_bugs", Bugs, thinking=THINKING[effort])
    return tuple(_claim(bug, change) for bug in answer.bugs)


def _claim(bug: Bug, change: Change) -> Claim:
    side = Side.BASE if bug.removed else Side.HEAD
    place = place_at_head(bug.file, bug.line, bug.line, side, change)
    return Claim(file=bug.file, line=bug.line, side=side, place=place, text=bug.description)
