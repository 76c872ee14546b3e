"""Writing a repository's lessons: the model groups the rated findings into kinds, and code checks the evidence."""

import hashlib
import json
import logging
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bot.assets import asset
from bot.domain.gitignore import matches
from bot.learning.lessons import (
    MAX_SENTENCE_CHARACTERS,
    MIN_PULLS,
    MIN_SUPPORTING,
    Lesson,
    Sentence,
    admissible,
    reweigh,
)
from bot.learning.votes import Case, CaseRating, count_pulls
from bot.llm.budget import Meter
from bot.llm.conversation import ask_once
from bot.llm.model import Json, ModelError, Tier
from bot.llm.prompts import render
from bot.policy.values import Patterns
from bot.structure.secrets import mask

log = logging.getLogger(__name__)

STAGE = "lessons"
ANSWER_TOKENS = 16_000
_Item = TypeVar("_Item", bound=BaseModel)

MAX_SHOWN_PER_SIDE = 80
MAX_LESSONS = 50
MAX_VOTES_WAITED_FOR = 5

_Rated = Sequence[tuple[Case, CaseRating]]


class _ProposedLesson(BaseModel, frozen=True):
    id: str | None = None
    sentence: Sentence
    paths: Patterns = ()
    findings: tuple[str, ...]


async def write_lessons(
    cases: Sequence[Case], present: Sequence[Lesson], undone: Collection[str], meter: Meter
) -> tuple[Lesson, ...] | None:
    """Returns all of one repository's lessons, or None if the model made no decision. It raises no ModelError.

    `undone` has the ids of the cases whose votes an admin has set aside. Too few votes for a lesson cost no request.
    """
    present, rated = reweigh(present, cases, undone), admissible(cases, undone)
    if not has_enough_votes(cases, undone):
        return present
    # Undone cases are shown too, so that a lesson which rests on their kind can be recognised.
    shown = {f"V{number}": pair for number, pair in enumerate(_worth_showing(admissible(cases)), 1)}
    proposals = await ask_for_items(meter, Tier.REVIEW, "write", _ProposedLesson, rated=shown, lessons=present)
    if proposals is None:
        return None
    lessons = {lesson.id: lesson for lesson in present}
    ids = {name: case.id for name, (case, _) in shown.items()}
    for proposal in proposals:
        cited = {ids[name] for name in proposal.findings if name in ids}
        if old := _same_lesson(proposal, cited, lessons.values()):
            lessons[old.id] = _revised(old, proposal, cited, set(ids.values()), rated)
        elif new := _drafted(proposal, cited, rated):
            lessons.setdefault(new.id, new.switch(off=not cited.isdisjoint(undone)))
    return _worth_keeping(lessons.values())


def is_rewrite_due(new_votes: int, rated: int) -> bool:
    """Whether a rewrite is worth its price. A new team's every vote is, and later every fifth."""
    return new_votes >= min(1 + rated // 10, MAX_VOTES_WAITED_FOR)


def has_enough_votes(cases: Iterable[Case], undone: Collection[str]) -> bool:
    """Whether the votes could prove a lesson, so that the model is asked."""
    down = [case for case, rating in admissible(cases, undone) if not rating.useful and case.message]
    return len(down) >= MIN_SUPPORTING and count_pulls((case.id, case.origin) for case in down) >= MIN_PULLS


def keep_edits(written: Iterable[Lesson], stored: Iterable[Lesson]) -> tuple[Lesson, ...]:
    """Returns the written lessons with the edits and switches that people made while the model was writing."""
    lessons = {lesson.id: lesson for lesson in written}
    for now in stored:
        if now.id in lessons:
            words = {"sentence": now.sentence, "paths": now.paths, "edited": True} if now.edited else {}
            lessons[now.id] = lessons[now.id].model_copy(update=words | {"off": now.off})
        elif now.edited or now.off:
            lessons[now.id] = now
    return tuple(lessons.values())


async def ask_for_items(meter: Meter, tier: Tier, task: str, form: type[_Item], **data: Any) -> list[_Item] | None:
    """Returns the well-formed items of the answer, or None for no decision: a failed request, or prose.

    `task` names the instructions, the template of the data and the tool, all in `prompts/lessons/`.
    """
    tool = _tools()[task]
    [field] = tool["input_schema"]["required"]
    system, prompt = render(f"lessons/{task}"), render(f"lessons/{task}-data", **data)
    try:
        calls = await ask_once(
            meter, STAGE, tier, "medium", system=system, prompt=prompt, tool=tool, max_tokens=ANSWER_TOKENS
        )
    except ModelError as error:
        log.warning("No decision on lessons. %s", error)
        return None
    lists = [call[field] for call in calls if isinstance(call.get(field), list)]
    return [item for items in lists for raw in items if (item := _valid_item(raw, form))] if lists else None


def _valid_item(raw: object, form: type[_Item]) -> _Item | None:
    try:
        return form.model_validate(raw)
    except ValidationError:
        return None


@cache
def _tools() -> dict[str, Json]:
    by_task: dict[str, Json] = json.loads(asset("prompts/lessons/tools.json").read_text("utf-8"))
    return by_task


def _worth_showing(rated: _Rated) -> _Rated:
    """Returns the newest of each side, oldest first. A 👍 matters only in a category that has a 👎."""
    down = [pair for pair in rated if pair[0].message and not pair[1].useful][:MAX_SHOWN_PER_SIDE]
    rules = {case.rule_id for case, _ in down}
    up = [pair for pair in rated if pair[0].message and pair[1].useful and pair[0].rule_id in rules]
    return sorted(down + up[:MAX_SHOWN_PER_SIDE], key=lambda pair: (pair[1].at, pair[0].id))


def _same_lesson(proposal: _ProposedLesson, cited: set[str], lessons: Collection[Lesson]) -> Lesson | None:
    """Finds the lesson that a proposal rewrites, by its id or its evidence, so that none returns in other words."""

    def shared(lesson: Lesson) -> int:
        return sum(each.case_id in cited for each in lesson.supporting)

    named = [lesson for lesson in lessons if lesson.id == proposal.id]
    off = [lesson for lesson in lessons if lesson.off and shared(lesson) >= (MIN_SUPPORTING if named else 1)]
    alike = [lesson for lesson in lessons if 2 * shared(lesson) > len(lesson.supporting)]
    return max(off or named or alike, key=shared, default=None)


def _revised(old: Lesson, proposal: _ProposedLesson, cited: set[str], shown: set[str], rated: _Rated) -> Lesson:
    """Returns the lesson in the proposal's words, if their evidence holds up. One that has ended keeps its 👍."""
    confirmed = old.weigh(old.case_ids | cited, rated)
    if old.edited or old.off or (proposal.sentence, proposal.paths) == (old.sentence, old.paths):
        return confirmed
    kept = old.case_ids - shown if old.proven else old.case_ids
    return _drafted(proposal, cited | kept, rated, old.id) or confirmed


def _drafted(proposal: _ProposedLesson, cited: set[str], rated: _Rated, lesson_id: str = "") -> Lesson | None:
    """Returns the lesson if its evidence proves it. A pattern that no finding voted down lies in is left out."""
    files = [case.file for case, rating in rated if case.id in cited and case.file and not rating.useful]
    paths = [path for path in proposal.paths if path.startswith("!") or any(matches([path], file) for file in files)]
    if proposal.paths and not paths:
        return None
    lesson_id = lesson_id or hashlib.sha256("\n".join(sorted(cited)).encode()).hexdigest()[:8]
    sentence = mask(proposal.sentence)[:MAX_SENTENCE_CHARACTERS]  # a mask may be longer than its secret
    lesson = Lesson(id=lesson_id, sentence=sentence, paths=tuple(paths)).weigh(cited, rated)
    return lesson if lesson.proven else None


def _worth_keeping(lessons: Collection[Lesson]) -> tuple[Lesson, ...]:
    """Keeps all that people have touched, and the best supported of the rest."""
    touched = [lesson for lesson in lessons if lesson.edited or lesson.off]
    rest = [lesson for lesson in lessons if lesson not in touched and lesson.supporting]
    rest.sort(key=lambda lesson: (not lesson.in_force, -len(lesson.supporting)))
    return (*rest[:MAX_LESSONS], *touched)
