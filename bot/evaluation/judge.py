"""Has a model label a review's findings and what it retrieved, and match its findings to the golden ones.

The judge is never told the setting, or how a golden finding is labelled.
"""

import asyncio
import hashlib
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from bot.changes.change import Change, FileChange, FileStatus
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.snapshot import split_lines
from bot.evaluation.corpus import CorpusCase, LineRange, to_ranges
from bot.evaluation.exchange import ask_for_form
from bot.evaluation.results import Pitfall, ReviewClaim, Support
from bot.evaluation.reviewbench.cases import PullRequestCase
from bot.llm.budget import Meter
from bot.llm.prompts import render
from bot.review.listing import Masks, marked, numbered
from bot.review.tools import ReadingTools, Text

STAGE = "judge"
SURROUNDING_LINES = 25

MATCH_SURROUNDING_LINES = 2


class _Judgement(BaseModel):
    id: str
    reason: Text


class FindingLabel(_Judgement):
    describes: list[str]
    support: Support
    worth_reading: bool


class Labels(BaseModel):
    labels: list[FindingLabel]


class Relevance(_Judgement):
    relevant: bool


class Relevances(BaseModel):
    notes: list[Relevance]


class FindingMatch(_Judgement):
    same_as: list[str]


class Matches(BaseModel):
    matches: list[FindingMatch]


async def judge_claims(
    git: Git, case: CorpusCase, change: Change, claims: Sequence[ReviewClaim], meter: Meter
) -> list[FindingLabel]:
    """Has the judge label `claims`. The labels are in their order, with `describes` as the defects' own ids."""
    defects = {f"D{number}": defect.id for number, defect in enumerate(case.defects, 1)}
    names = _shuffled_names(claims)

    def objection(answer: Labels) -> str | None:
        unknown = {name for label in answer.labels for name in label.describes} - defects.keys()
        return f"there is no known defect {min(unknown)}" if unknown else _left_out(names.values(), answer.labels)

    shown = [claims[index] for index in names]
    prompt = await asyncio.to_thread(
        _prompt, "judge", git, case, change, [claim.place for claim in shown], claims=shown
    )
    answer = await ask_for_form(
        meter,
        STAGE,
        prompt,
        "report_labels",
        Labels,
        reading_tools=ReadingTools(change, Masks(change)),
        objection=objection,
    )
    by_name = {
        label.id: label.model_copy(update={"describes": [defects[name] for name in label.describes]})
        for label in answer.labels
    }
    return [by_name[names[index]] for index in range(len(claims))]


async def judge_pitfalls(
    git: Git, case: CorpusCase, change: Change, pitfalls: Sequence[Pitfall], meter: Meter
) -> dict[str, bool]:
    """Has the judge say which retrieved notes are relevant, without their ranks.

    It is asked apart from the findings, whose judge could tell the setting from these notes.
    """
    shown = sorted(pitfalls, key=lambda pitfall: pitfall.id)
    names = {f"N{number}": pitfall.id for number, pitfall in enumerate(shown, 1)}
    prompt = await asyncio.to_thread(_prompt, "judge-relevance", git, case, change, [], pitfalls=shown)
    answer = await ask_for_form(
        meter, STAGE, prompt, "report_relevance", Relevances, objection=lambda answer: _left_out(names, answer.notes)
    )
    return {names[note.id]: note.relevant for note in answer.notes if note.id in names}


async def match_claims(
    case: PullRequestCase, change: Change, claims: Sequence[ReviewClaim], meter: Meter
) -> list[tuple[str, ...]]:
    """Returns, for each claim, the ids of the golden findings about the same issue.

    Matches in another file never score, but they explain a miss.
    """
    names, goldens = _shuffled_names(claims), {golden.id: golden for golden in case.defects}
    places = [golden.place for golden in case.defects] + [claim.place for claim in claims]
    prompt = render(
        "judge-matches",
        files=sorted({place.file for place in places}),
        excerpts=await asyncio.to_thread(_surroundings, change, places, MATCH_SURROUNDING_LINES),
        goldens=goldens,
        claims={name: claims[index] for index, name in names.items()},
    )

    def objection(answer: Matches) -> str | None:
        unknown = {name for match in answer.matches for name in match.same_as} - goldens.keys()
        return f"there is no G remark {min(unknown)}" if unknown else _left_out(names.values(), answer.matches)

    answer = await ask_for_form(meter, STAGE, prompt, "report_matches", Matches, objection=objection)
    same_as = {match.id: match.same_as for match in answer.matches}
    return [tuple(name for name in goldens if name in same_as[names[index]]) for index in range(len(claims))]


def _shuffled_names(claims: Sequence[ReviewClaim]) -> dict[int, str]:
    """Names the claims F1, F2… by index, in an order that tells the judge nothing of how they were ranked."""
    shuffled = sorted(range(len(claims)), key=lambda index: hashlib.sha256(claims[index].text.encode()).digest())
    return {index: f"F{number}" for number, index in enumerate(shuffled, 1)}


def _left_out(names: Iterable[str], answers: Sequence[_Judgement]) -> str | None:
    """Returns the objection to an answer that skips some of `names`."""
    missing = sorted(set(names) - {answer.id for answer in answers})
    return f"give one entry for every id; {', '.join(missing)} had none" if missing else None


def _prompt(
    template: str, git: Git, case: CorpusCase, change: Change, places: list[LineRange], **values: object
) -> str:
    places = [*places, *(place for defect in case.defects for place in defect.places)]
    named = {place.file for place in places}
    added = {file.path for file in change.files if file.status is FileStatus.ADDED}  # the diff shows these whole
    return render(
        template,
        case=case,
        fixes=dict(_fixes(git, case)),
        files=[file for file in change.files if file.path in named],
        other_files=[file.path for file in change.files if file.path not in named],
        excerpts=_surroundings(change, [place for place in places if place.file not in added], SURROUNDING_LINES),
        marked=marked,
        **values,
    )


def _fixes(git: Git, case: CorpusCase) -> Iterator[tuple[str, tuple[FileChange, ...]]]:
    """Yields the diff of each mined defect's fix, since only a commit message describes such a defect."""
    for defect in case.defects:
        if defect.labels == "mined" and defect.fixed_by:
            yield defect.id, load_change(git, f"{defect.fixed_by}^1", defect.fixed_by).files


def _surroundings(change: Change, places: Sequence[LineRange], margin: int) -> list[tuple[str, str]]:
    """Returns each stretch of the head around `places`, as its path and its numbered lines."""
    lines = {path: split_lines(change.head.text(path) or "") for path in {place.file for place in places}}
    wanted = {
        (place.file, line)
        for place in places
        for line in range(max(1, place.first - margin), min(len(lines[place.file]), place.last + margin) + 1)
    }
    return [(it.file, numbered(lines[it.file][it.first - 1 : it.last], it.first)) for it in to_ranges(wanted)]
