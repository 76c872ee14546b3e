"""A team's lessons for a person at a terminal."""

from collections.abc import Sequence

from bot.cli.formats.page import Page
from bot.domain.phrases import count
from bot.learning.lessons import MIN_PULLS, MIN_SUPPORTING, LessonState, RatedFinding
from bot.learning.proposals import Proposal
from bot.learning.summaries import LessonSummary, Silenced

MAX_ROWS = 3
_STYLES = {LessonState.ACTIVE: "green", LessonState.WEAKENING: "yellow"}


def print_lessons(page: Page, lessons: Sequence[LessonSummary]) -> None:
    page.heading("Lessons")
    if not lessons:
        page.prose(
            f"None yet. One is written after at least {MIN_SUPPORTING} findings of a kind are voted down, "
            f"on {MIN_PULLS} or more pull requests or branches."
        )
        return
    for lesson in lessons:
        page.prose(lesson.sentence, label=(lesson.id, "cyan"), style="bold")
        facts = ", ".join(lesson.paths) or "all files", *["edited"] * lesson.edited
        page.line("    ", (lesson.state, _STYLES.get(lesson.state, "dim")), *(f"; {fact}" for fact in facts))
        _evidence(page, "Voted down", lesson.supporting)
        _evidence(page, "Found useful", lesson.opposing)
        _silenced(page, lesson.silenced)
        page.gap()
    page.prose("`keeneye lessons off LESSON-ID` switches one off. `--format json` lists all the evidence.", style="dim")


def print_proposals(page: Page, proposals: Sequence[Proposal]) -> None:
    if proposals:
        page.heading("Proposed house rules")
    for proposal in proposals:
        page.line("  ", (proposal.id, "cyan"), f"  {', '.join(proposal.paths) or 'all files'}")
        page.prose(proposal.verdict, indent=4, style="bold")
        page.line(f"    Asked for in {count(len(proposal.comments), 'comment')}")
        for each in proposal.comments[:MAX_ROWS]:
            page.prose(f'{each.login}: "{each.body[:300]}"', indent=6)
            page.line((f"        {each.url}", "dim"))
        page.gap()


def _evidence(page: Page, label: str, findings: Sequence[RatedFinding]) -> None:
    """Those with a reason say the most, so they come first."""
    if findings:
        page.line(f"    {label}: {count(len(findings), 'finding')}")
    for each in sorted(findings, key=lambda each: not each.reason)[:MAX_ROWS]:
        _row(page, each.title, each.url or each.file)
        if each.reason:
            page.prose(f'"{" ".join(each.reason.split())}"', indent=8)


def _silenced(page: Page, silenced: Silenced) -> None:
    page.line(f"    Silenced: {count(silenced.total, 'finding') if silenced.total else 'nothing yet'}")
    for each in silenced.newest[:MAX_ROWS]:
        _row(page, each.title, f"{each.file} #{each.pull}" if each.pull else each.file)


def _row(page: Page, title: str, place: str) -> None:
    page.line(f"      {title or '(its text has expired or was not shared)'}", (f"  {place.strip()}", "dim"))
