"""A lesson is one kind of finding that a team does not want, with the votes that say so."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, computed_field

from bot.domain.events import storable
from bot.domain.gitignore import matches
from bot.learning.thresholds import is_security
from bot.learning.votes import Case, CaseRating, count_pulls, firmly_rated
from bot.policy.values import Patterns

MIN_SUPPORTING = 3
MIN_PULLS = 2
DECIDING_VOTES = 10
"""Only so many of the newest ratings decide, so four 👍 end a lesson however many 👎 built it."""
MIN_STRENGTH = 2 / 3
MAX_SENTENCE_CHARACTERS = 300

MAX_SILENCED_SHOWN = 10


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())):
        raise ValueError("is empty. Say what the team does not want")
    return line


Sentence = Annotated[
    str,
    Field(max_length=MAX_SENTENCE_CHARACTERS),
    BeforeValidator(lambda text: storable(text)),
    AfterValidator(_one_line),
]


class LessonState(StrEnum):
    ACTIVE = "active"
    WEAKENING = "weakening"
    """It still applies, but the newest rating on its kind is a 👍."""
    ENDED = "ended"
    """The votes no longer bear it out. It applies again if they do."""
    OFF = "off"


class RatedFinding(BaseModel, frozen=True):
    """One piece of a lesson's evidence. Its text is other people's: escape it wherever it is shown."""

    case_id: str
    rule_id: str
    title: str
    file: str = ""
    pull: str = Field(description="As `#12`, or else a name for the branch or upload that it was found on.")
    url: str = ""
    reason: str = Field("", description="What a maintainer said.")
    rated_at: datetime

    @classmethod
    def of(cls, case: Case, rating: CaseRating) -> Self:
        return cls(
            case_id=case.id,
            rule_id=case.rule_id,
            title=case.message,
            file=case.file,
            pull=case.origin,
            url=case.url,
            reason=rating.reason,
            rated_at=rating.at,
        )


class Lesson(BaseModel, frozen=True):
    id: str = Field(description="Unique within its repository, and the same after every rewrite.")
    sentence: Sentence
    paths: Patterns = Field((), description="Gitignore patterns for the files that it applies to. None means all.")
    supporting: tuple[RatedFinding, ...] = Field((), description="Findings of its kind, voted down. Newest first.")
    opposing: tuple[RatedFinding, ...] = Field((), description="Findings of its kind, found useful. Newest first.")
    edited: bool = Field(False, description="A person set its sentence and paths, so no rewrite changes them.")
    off: bool = Field(False, description="A person switched it off.")

    @property
    def strength(self) -> float:
        """The share of 👎 among the newest ratings on its kind."""
        votes = self._deciding_votes
        return votes.count(False) / len(votes) if votes else 0

    @property
    def proven(self) -> bool:
        """Whether the evidence is enough, even if it is switched off."""
        pulls = count_pulls((each.case_id, each.pull) for each in self.supporting)
        return len(self.supporting) >= MIN_SUPPORTING and pulls >= MIN_PULLS and self.strength >= MIN_STRENGTH

    @property
    def state(self) -> LessonState:
        if self.off:
            return LessonState.OFF
        if not self.proven:
            return LessonState.ENDED
        return LessonState.WEAKENING if self._deciding_votes[0] else LessonState.ACTIVE

    @property
    def in_force(self) -> bool:
        return self.proven and not self.off

    @property
    def reasons(self) -> list[str]:
        """What maintainers said against its kind, newest first."""
        return list(dict.fromkeys(each.reason for each in self.supporting if each.reason))

    @property
    def case_ids(self) -> set[str]:
        return {each.case_id for each in (*self.supporting, *self.opposing)}

    def applies_to(self, path: str) -> bool:
        return not self.paths or matches(self.paths, path)

    def edit(self, sentence: str, paths: Sequence[str]) -> "Lesson":
        """Returns it as a person has reworded it. Raises ValidationError for a bad sentence or pattern."""
        return Lesson.model_validate(dict(self) | {"sentence": sentence, "paths": list(paths), "edited": True})

    def switch(self, off: bool) -> Self:
        return self.model_copy(update={"off": off})

    def weigh(self, case_ids: Collection[str], rated: Sequence[tuple[Case, CaseRating]]) -> Self:
        """Returns it with these cases as its evidence, each on the side that its rating puts it.

        A finding that the lesson itself covered in a review counts without being named. `rated` is newest first.
        """
        ours = [(case, rating) for case, rating in rated if case.id in case_ids or case.lesson == self.id]
        # In doubt about a file, a 👍 counts and a 👎 does not. Paths that a person chose need no evidence.
        down = [pair for pair in ours if not pair[1].useful and (self.edited or self._was_in_paths(pair[0]))]
        up = [pair for pair in ours if pair[1].useful and (not pair[0].file or self.applies_to(pair[0].file))]
        supporting, opposing = (tuple(RatedFinding.of(*pair) for pair in side) for side in (down, up))
        return self.model_copy(update={"supporting": supporting, "opposing": opposing})

    def _was_in_paths(self, case: Case) -> bool:
        """Whether a case lies in the lesson's paths.

        A case whose text has expired has lost its file too. It was checked when it became evidence.
        """
        return self.applies_to(case.file) or not (case.file or case.message)

    @property
    def _deciding_votes(self) -> list[bool]:
        """The newest ratings, newest first, as True for a 👍. Of two at one moment, the 👍 is the newer."""
        votes = [(each.rated_at, False) for each in self.supporting] + [(each.rated_at, True) for each in self.opposing]
        return [useful for _, useful in sorted(votes, reverse=True)[:DECIDING_VOTES]]


def admissible(cases: Iterable[Case], undone: Collection[str] = ()) -> list[tuple[Case, CaseRating]]:
    """Returns the ratings that can be a lesson's evidence, newest first. One about security never can."""
    return [
        (case, rating)
        for case, rating in firmly_rated(cases)
        if not (case.id in undone or case.security or is_security(case.rule_id))
    ]


def reweigh(lessons: Iterable[Lesson], cases: Iterable[Case], undone: Collection[str] = ()) -> tuple[Lesson, ...]:
    """Brings the evidence up to date with the repository's rated cases, without a model.

    So a vote that is changed or withdrawn counts at once, as does one on a finding that a lesson let through.
    """
    rated = admissible(cases, undone)
    return tuple(lesson.weigh(lesson.case_ids, rated) for lesson in lessons)


class SilencedFinding(BaseModel, frozen=True):
    title: str = Field(description="Empty if it has expired, or was not shared.")
    file: str
    pull: int | None = Field(description="Null for a review in a terminal.")
    silenced_at: datetime


class Silenced(BaseModel, frozen=True):
    total: int = 0
    newest: tuple[SilencedFinding, ...] = ()


class LessonSummary(Lesson, frozen=True):
    silenced: Silenced = Silenced()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> LessonState:
        """It applies while it is active or weakening."""
        return super().state


class LessonList(BaseModel, frozen=True):
    lessons: list[LessonSummary] = Field([], description="Those in force first, and then the best supported.")
    review_thresholds: dict[str, float] = Field(
        {}, description="By rule. They stand in for `team_thresholds` in Keeneye's own reviews."
    )


def summarise(lessons: Iterable[Lesson], silenced: Mapping[str, Silenced]) -> list[LessonSummary]:
    """Returns those in force first, and then the best supported."""
    ordered = sorted(lessons, key=lambda lesson: (not lesson.in_force, -len(lesson.supporting), lesson.id))
    return [LessonSummary(**dict(lesson), silenced=silenced.get(lesson.id, Silenced())) for lesson in ordered]
