"""The answer to `/keeneye lessons`."""

from collections.abc import Sequence

from bot.domain.phrases import count
from bot.github import markdown
from bot.github.messages.links import Links
from bot.github.messages.phrases import bullets, fitting, folded, paragraphs
from bot.learning.lessons import MIN_PULLS, MIN_SUPPORTING, LessonState, RatedFinding
from bot.learning.summaries import LessonSummary, SilencedFinding

MAX_BYTES = 45_000
MAX_LIST_BYTES = 2_500
MAX_PATHS = 10

_NONE_YET = (
    f"I have no lessons here yet. One is written after at least {MIN_SUPPORTING} findings of a kind are voted down, "
    f"on {MIN_PULLS} or more pull requests."
)
_NOT_APPLIED = "This repository has `learning: false`, so no lesson is written or applied."
_HOW_TO_CHANGE = "<sub>Edit a lesson on the dashboard, or switch it off there or with `keeneye lessons off <id>`.</sub>"
_STATES = {
    LessonState.ACTIVE: "Active",
    LessonState.WEAKENING: "Weakening",
    LessonState.ENDED: "Ended by the votes",
    LessonState.OFF: "Switched off",
}


def lessons_reply(lessons: Sequence[LessonSummary], learning: bool, links: Links) -> str:
    if not lessons:
        return _NONE_YET if learning else _NOT_APPLIED
    shown = fitting([_lesson(lesson, links) for lesson in lessons], MAX_BYTES)
    left = len(lessons) - len(shown)
    return paragraphs(
        None if learning else _NOT_APPLIED,
        *shown,
        f"`keeneye stats` shows {left:,} more." if left else None,
        _HOW_TO_CHANGE,
    )


def _lesson(lesson: LessonSummary, links: Links) -> str:
    paths = [markdown.code(path[:200]) for path in lesson.paths[:MAX_PATHS]] + ["…"] * (len(lesson.paths) > MAX_PATHS)
    facts = [markdown.code(lesson.id), _STATES[lesson.state], ", ".join(paths) or "All files"]
    votes = [_vote("👎", each, links) for each in lesson.supporting] + [
        _vote("👍", it, links) for it in lesson.opposing
    ]
    total = count(lesson.silenced.total, "finding")
    return paragraphs(
        f"#### {links.inline(lesson.sentence)}",
        " · ".join(facts if lesson.silenced.total else [*facts, "Has silenced nothing yet"]),
        folded(f"Evidence: {len(lesson.supporting)} 👎, {len(lesson.opposing)} 👍", bullets(votes, MAX_LIST_BYTES)),
        folded(f"Silenced {total}", bullets([_silenced(it, links) for it in lesson.silenced.newest], MAX_LIST_BYTES)),
    )


def _vote(thumb: str, finding: RatedFinding, links: Links) -> str:
    reason = f": “{links.inline(finding.reason, 200)}”" if finding.reason else ""
    return f"{thumb} {links.titled(finding.title or 'An earlier finding', finding.url)}{reason}"


def _silenced(finding: SilencedFinding, links: Links) -> str:
    file = f" in {markdown.code(finding.file)}" if finding.file else ""
    place = f"[#{finding.pull}]({links.repository}/pull/{finding.pull})" if finding.pull else "a local review"
    return f"{links.inline(finding.title or 'A finding', 150)}{file}, on {place}"
