"""The baselines: the same model without the pipeline, asked once and plainly."""

from pydantic import BaseModel

from bot.changes.change import Change
from bot.domain.finding import Side, Stage
from bot.evaluation.exchange import ask
from bot.evaluation.places import place_at_head
from bot.evaluation.results import Claim
from bot.llm.meter import Meter
from bot.llm.prompts import render
from bot.review.answers import Text
from bot.review.effort import STRATEGIES
from bot.review.listing import marked
from bot.review.masks import Masks
from bot.review.quotes import Quotes
from bot.review.reading import Reader
from bot.review.subject import Subject

AGENT_READING_TURNS = 20


class Remark(BaseModel):
    file: Text
    description: Text
    line: int
    removed: bool = False


class Bugs(BaseModel):
    bugs: list[Remark]


class Review(BaseModel):
    comments: list[Remark]


async def bare_review(subject: Subject, meter: Meter) -> tuple[Claim, ...]:
    """Asks for the bugs in the diff, with nothing else to read."""
    prompt = render("bare", files=subject.change.files, marked=marked)
    thinking = STRATEGIES[subject.policy.config.effort].thinking
    answer = await ask(meter, Stage.FIND, prompt, "report_bugs", Bugs, thinking=thinking)
    return tuple(_claim(bug, subject.change) for bug in answer.bugs)


async def agent_review(subject: Subject, meter: Meter) -> tuple[Claim, ...]:
    """Asks for a review of the pull request, with its description and the reading tools."""
    answer = await ask(
        meter,
        Stage.FIND,
        render("agent", intent=subject.intent, files=subject.change.files, marked=marked),
        "report_review",
        Review,
        thinking=STRATEGIES[subject.policy.config.effort].thinking,
        reader=Reader(subject.change, Masks(subject.change)),
        reading_turns=AGENT_READING_TURNS,
    )
    return tuple(_claim(comment, subject.change) for comment in answer.comments)


def _claim(remark: Remark, change: Change) -> Claim:
    side = Side.BASE if remark.removed else Side.HEAD
    file = Quotes(change).resolve(remark.file)
    place = place_at_head(file, remark.line, remark.line, side, change)
    return Claim(file=file, line=remark.line, side=side, place=place, text=remark.description)
