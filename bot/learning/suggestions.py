"""Exemplars that a team could commit, drafted from its lessons."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pydantic import BaseModel, Field

from bot.domain.finding import Category
from bot.learning.cases import Case
from bot.learning.lessons import Lesson
from bot.policy.drafting import draft_false_positive, exemplar_id
from bot.policy.exemplars import to_yaml
from bot.structure.secrets import mask

_NO_CODE = "# Put a few changed lines here that show it.\n"


class Suggestion(BaseModel, frozen=True):
    lesson: str = Field(description="The id of the lesson that it was drafted from.")
    voted_down: int
    yaml: str = Field(description="An entry to paste under `exemplars:`.")


def suggestions(lessons: Iterable[Lesson], cases: Iterable[Case], own_ids: Iterable[str] = ()) -> Iterator[Suggestion]:
    """Drafts one for each lesson that is in force, is about one of our categories, and is not committed yet."""
    by_id, own = {case.id: case for case in cases}, list(own_ids)
    for lesson in lessons:
        cited = [by_id[each.case_id] for each in lesson.supporting if each.case_id in by_id]
        evidence = [case for case in cited if case.rule_id in list(Category)]
        if lesson.in_force and evidence and not is_committed(lesson, own):
            yield Suggestion(lesson=lesson.id, voted_down=len(lesson.supporting), yaml=_entry(lesson, evidence))


def is_committed(lesson: Lesson, own_ids: Iterable[str]) -> bool:
    """Whether an exemplar's id ends in the lesson's, which holds however either is reworded.

    An exemplar that was drafted from one of the lesson's findings counts too. Its id comes from that finding's title.
    """
    drafted = {exemplar_id(each.title) for each in lesson.supporting}
    return any(name.endswith(lesson.id) or name in drafted for name in map(str.casefold, own_ids))


def _entry(lesson: Lesson, evidence: list[Case]) -> str:
    [(category, _)] = Counter(case.rule_id for case in evidence).most_common(1)
    shown = max(evidence, key=lambda case: (bool(case.code_snippet.strip()), case.rule_id == category))
    sentence, code = mask(lesson.sentence), mask(shown.code_snippet).expandtabs(4)
    draft = draft_false_positive(Category(category), sentence.replace("'", ""), shown.file, code, reason="")
    reason = "".join(f' A maintainer said: "{" ".join(mask(each).split())}"' for each in lesson.reasons[:1])
    changes = {"id": f"{draft.id}-{lesson.id}", "verdict": sentence + reason, "paths": lesson.paths}
    return to_yaml(draft.model_copy(update=changes if code.strip() else changes | {"diff": _NO_CODE}))
