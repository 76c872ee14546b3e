"""The recheck stage: following earlier findings to the new head, and asking whether it has fixed them."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import replace
from posixpath import basename

from bot.changes.change import FileChange
from bot.domain.finding import Category, Finding, Side, Stage
from bot.llm.model import Tier
from bot.review.answers import Decision, Ruling
from bot.review.checking import check, reason
from bot.review.ground import at
from bot.review.quotes import Place
from bot.review.reviewer import Reviewer
from bot.review.subject import Earlier, Subject

STAGE = Stage.RECHECK
DUE = "recheck-due"  # a tag that outlives a failed recheck, so that the next review tries again
ADRIFT = "adrift"  # its quote is gone, and a recheck has found it open all the same
FIXED_ELSEWHERE = (Category.TESTING, Category.COVERAGE, Category.REQUIREMENTS)
_NAME_IN_PROSE = re.compile(r"\b\w{3,}(?=\(|`)|\b[A-Za-z]\w*(?:_|[a-z][A-Z])\w+")


async def recheck(reviewer: Reviewer, unread: Collection[str]) -> Earlier:
    """The earlier findings at their present lines, with those that this head fixes moved from open to fixed."""
    earlier = await asyncio.to_thread(_followed, reviewer)
    if unread and all(file.path in unread for file in reviewer.prepared.fresh):
        return earlier  # the next review starts from the head before this one, and would not see a fix taken back
    gone = "Its code is no longer part of this pull request."
    left = [f.suppress(STAGE, gone) if _left_the_change(f, reviewer.subject) else f for f in earlier.open]
    ruled = await check(
        left, lambda f: DUE in f.tags, lambda f, r: _apply(f, r, reviewer), reviewer, STAGE, Tier.REVIEW
    )
    fixed = [f.but(stage=None, reason=None).noted(STAGE, f"Fixed. {f.reason}") for f in ruled if f.suppressed]
    return replace(earlier, open=tuple(f for f in ruled if not f.suppressed), fixed=(*earlier.fixed, *fixed))


def _left_the_change(finding: Finding, subject: Subject) -> bool:
    """Everything was taken back, or the base branch now has the finding's file just as it was reviewed."""
    change, earlier = subject.change, subject.earlier
    untouched = earlier.pushed is not None and finding.file not in earlier.pushed.by_path
    return not change.files or (untouched and finding.file in earlier.were_read and finding.file not in change.by_path)


def _followed(reviewer: Reviewer) -> Earlier:
    earlier = reviewer.subject.earlier
    moved = {file.old_path: file for file in earlier.pushed.files} if earlier.pushed else {}

    def follow(finding: Finding) -> Finding:
        if step := moved.get(finding.file):
            line = step.shifted(finding.line) if finding.side is Side.HEAD else finding.line
            finding = finding.but(file=step.path, line=line, end_line=None, suggestion=None)
            finding = finding.untagged(ADRIFT)
        place = _standing(finding, reviewer)
        return at(finding, place) if place else finding

    def marked(finding: Finding) -> Finding:
        for number, batch in enumerate(reviewer.batches):
            if any(bears_on(finding, file) for file in batch.files):
                return finding.but(batch=number).tagged(DUE)
        return finding if ADRIFT in finding.tags or _standing(finding, reviewer) else finding.tagged(DUE)

    return replace(
        earlier,
        open=tuple(marked(follow(finding)) for finding in earlier.open),
        dismissed=tuple(map(follow, earlier.dismissed)),
        fixed=tuple(map(follow, earlier.fixed)),
    )


def bears_on(finding: Finding, file: FileChange) -> bool:
    """Whether a change may have fixed the finding: it is to its file, or to something that its evidence names."""
    said = f"{finding.message} {finding.evidence.code_path_traced} {finding.evidence.failure_scenario}"
    if file.path == finding.file or basename(file.path) in said or finding.category in FIXED_ELSEWHERE:
        return True
    changed = " ".join([*(hunk.section for hunk in file.hunks), *(line.text for line in file.lines)])
    return not set(_NAME_IN_PROSE.findall(said)).isdisjoint(re.findall(r"\w+", changed))


def _standing(finding: Finding, reviewer: Reviewer) -> Place | None:
    """Where its quote stands now, if that is still on its side of the change."""
    place = reviewer.quotes.locate(finding)
    return place if place and place.side is finding.side else None


def _apply(finding: Finding, ruling: Ruling, reviewer: Reviewer) -> Finding:
    finding = finding.untagged(DUE)
    place = _standing(finding, reviewer)
    if ruling.decision is Decision.REJECT:
        if not place or reviewer.quotes.proves(ruling.quote, ruling.quote_file, finding):
            return finding.suppress(STAGE, reason(ruling))
        return finding.noted(STAGE, f"Still open, since no code was shown that fixes it. {reason(ruling)}")
    rewritten = finding.but(file=ruling.quote_file or finding.file, quote=ruling.quote or "")
    if not (place and place.whole_lines) and (now := reviewer.quotes.locate(rewritten)):
        finding = at(finding, now).but(quote=now.code)
    elif not place:
        finding = finding.tagged(ADRIFT)
    return finding.noted(STAGE, f"Still open. {reason(ruling)}")
