"""The learning stage: suppresses the lesser findings that this team has voted down before.

The small model says which lessons cover a finding, and code decides what follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import StrictBool

from bot.domain.finding import LEARNED, LET_THROUGH, Finding, Precedent, Stage
from bot.domain.gates import Gates
from bot.domain.phrases import count
from bot.domain.value import Value
from bot.learning.learned import Learned, may_silence
from bot.learning.lesson_writing import ask_for_items
from bot.learning.lessons import Lesson
from bot.learning.retrieval import pick_exemplars
from bot.learning.thresholds import why_below
from bot.llm.budget import Meter
from bot.llm.model import Tier
from bot.policy.exemplars import Exemplar
from bot.policy.instructions.selection import Instruction
from bot.review.session import ReviewSession

STAGE = Stage.LEARNING
LET_THROUGH_EVERY = 10

MAX_PRECEDENTS = 10


@dataclass(frozen=True)
class CommittedPolicy:
    """What maintainers have asked for in the repository. It outranks their votes."""

    house_rules: Sequence[Exemplar] = ()
    instructions: Sequence[Instruction] = ()

    def about(self, paths: Sequence[str]) -> "CommittedPolicy":
        return CommittedPolicy(
            [each for each in self.house_rules if any(map(each.applies_to, paths))],
            [each for each in self.instructions if each.scope.includes_any(paths)],
        )

    def __bool__(self) -> bool:
        return bool(self.house_rules or self.instructions)


@dataclass(frozen=True)
class LearnedObjection:
    """What learning has against a finding."""

    reason: str
    """Plain text that may quote a lesson: escape it wherever it is shown."""
    lesson: Lesson | None = None
    """None if it is a threshold's."""
    let_through: bool = False
    """It is posted all the same, so that what is wrong can be voted away."""


class _LessonMatch(Value):
    id: str
    lessons: tuple[str, ...]
    asked_for: StrictBool


async def apply_learning(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Suppresses the findings that a lesson or a learned threshold covers, and lets every tenth through."""
    learned, policy = session.inputs.learned_in_force, session.inputs.policy
    exemplars = pick_exemplars(policy.exemplars, session.preprocessed.reviewed)
    committed = CommittedPolicy([each for each in exemplars if each.is_house_rule], policy.instructions)
    objections = await learned_objections(findings, learned, committed, session.inputs.gates, session.meter)
    return [
        _marked(each, objection) if objection else each for each, objection in zip(findings, objections, strict=True)
    ]


def decisions_in(findings: Sequence[Finding]) -> int:
    """Counts the findings that learning suppressed or let through, for the next review's `earlier_decisions`."""
    return sum(LEARNED in finding.tags or LET_THROUGH in finding.tags for finding in findings)


async def learned_objections(
    findings: Sequence[Finding], learned: Learned, committed: CommittedPolicy, gates: Gates, meter: Meter
) -> list[LearnedObjection | None]:
    """Returns an objection for each finding that learning covers, and None for the others. It asks at most once."""
    open_to_votes = {
        f"F{number}": finding
        for number, finding in enumerate(findings, 1)
        if not finding.suppressed and may_silence(finding, gates)
    }
    asked = {name: finding for name, finding in open_to_votes.items() if _needs_model(finding, learned, committed)}
    matches = await _match_lessons(asked, learned.lessons, committed, meter) if asked else {}
    objections: list[LearnedObjection | None] = []
    made = learned.earlier_decisions
    for number, finding in enumerate(findings, 1):
        name = f"F{number}"
        objection = _objection(finding, matches.get(name), learned, committed) if name in open_to_votes else None
        if objection and (made := made + 1) % LET_THROUGH_EVERY == 0:
            objection = replace(objection, let_through=True)
        objections.append(objection)
    return objections


def _needs_model(finding: Finding, learned: Learned, committed: CommittedPolicy) -> bool:
    if any(lesson.in_force and lesson.applies_to(finding.file) for lesson in learned.lessons):
        return True
    return bool(_by_threshold(finding, learned) and committed.about([finding.file]))


async def _match_lessons(
    findings: dict[str, Finding], lessons: Sequence[Lesson], committed: CommittedPolicy, meter: Meter
) -> dict[str, _LessonMatch]:
    """Asks the small model which lessons cover each finding.

    Lessons that are off are shown like the others, so that their kind is spared by whatever else covers it.
    """
    paths = [finding.file for finding in findings.values()]
    shown = [lesson for lesson in lessons if (lesson.in_force or lesson.off) and any(map(lesson.applies_to, paths))]
    data = {"findings": findings, "lessons": shown, "committed": committed.about(paths)}
    return {match.id: match for match in await ask_for_items(meter, Tier.META, "match", _LessonMatch, **data) or ()}


def _objection(
    finding: Finding, match: _LessonMatch | None, learned: Learned, committed: CommittedPolicy
) -> LearnedObjection | None:
    # Where something committed might ask for it, only a plain "no" lets votes count.
    if committed.about([finding.file]) and (match is None or match.asked_for):
        return None
    named = match.lessons if match else ()
    covering = [lesson for lesson in learned.lessons if lesson.id in named and lesson.applies_to(finding.file)]
    if any(lesson.off for lesson in covering):
        return None
    if lesson := next((lesson for lesson in covering if lesson.in_force), None):
        evidence = count(len(lesson.supporting), "finding")
        return LearnedObjection(
            f"A lesson from {evidence} that this team voted down covers it: “{lesson.sentence}”", lesson
        )
    return _by_threshold(finding, learned)


def _by_threshold(finding: Finding, learned: Learned) -> LearnedObjection | None:
    reason = why_below(learned.review_thresholds, finding.category, finding.confidence)
    return LearnedObjection(reason) if reason else None


def _marked(finding: Finding, objection: LearnedObjection) -> Finding:
    lesson = objection.lesson
    finding = finding.but(lesson=lesson.id if lesson else None)
    if objection.let_through:
        return finding.tagged(LET_THROUGH).noted(STAGE, f"Let through to test what was learned. {objection.reason}")
    evidence = lesson.supporting[:MAX_PRECEDENTS] if lesson else ()
    precedents = tuple(Precedent(id=each.case_id, title=each.title, url=each.url) for each in evidence)
    return finding.but(precedents=precedents).tagged(LEARNED).suppress(STAGE, objection.reason)
