"""What a team's lessons now keep quiet, each with the ratings that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.domain.finding import Severity
from bot.learning.cases import Case
from bot.learning.examples import Candidate
from bot.learning.learned import Exempt, Learned


@dataclass(frozen=True)
class Suppression:
    rule: str
    evidence: Sequence[Case]
    threshold: float | None = None
    """None for one by similarity."""


def suppressions(lessons: Learned, recent: Sequence[Case]) -> list[Suppression]:
    """`recent` are the cases that the lessons were made of, newest first."""
    heeded = [case for case in recent if case.id not in lessons.exempt.cases]
    by_threshold = [
        Suppression(rule, [case for case in heeded if case.rule_id == rule and case.confidence < below], below)
        for rule, below in sorted(lessons.thresholds.items())
        if below
    ]
    return [*_by_similarity(replace(lessons, thresholds={}), heeded), *by_threshold]


def _by_similarity(lessons: Learned, heeded: Sequence[Case]) -> list[Suppression]:
    """Asks of each down-voted finding what a review would, if it came back as a minor one."""
    by_id, explained, found = {case.id: case for case in heeded}, set[str](), []
    for case in heeded:
        if case.id in explained or not case.rating or case.rating.useful:
            continue
        again = Candidate(case.rule_id, case.confidence, Severity.MINOR, case.message, case.file_type, case.explanation)
        if ids := _standing_against(again, lessons):
            found.append(Suppression(case.rule_id, [by_id[name] for name in ids]))
            explained.update(ids)
    return found


def _standing_against(finding: Candidate, lessons: Learned) -> list[str]:
    """All the cases that must be undone for it to be posted: without the closest, fainter ones may take their place."""
    ids: list[str] = []
    while decision := lessons.objection(finding):
        ids += [each.case_id for each in decision.resembles]
        lessons = replace(lessons, exempt=Exempt(cases=lessons.exempt.cases.union(ids)))
    return ids
