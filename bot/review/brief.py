"""Making one brief for the whole change out of what each batch's finder wrote, and checking it."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest
from typing import TypeVar

from bot.changes.change import FileChange
from bot.domain.brief import Brief, KeyFile
from bot.domain.intent import Intent

MAX_SUMMARY_CHARS = 800
MAX_DEPARTURES = 3
MAX_KEY_FILES = 3
# A change below either is read whole, in any order.
MIN_FILES_TO_GUIDE = 3
MIN_LINES_TO_GUIDE = 40

T = TypeVar("T")


def whole_brief(parts: Sequence[Brief], previous: Brief, files: Sequence[FileChange], intent: Intent) -> Brief:
    """Joins the batches' briefs: the first speaks for the whole change, and the others add what only they saw.

    The previous review's stands in for a first that is missing, as when there was nothing new to read.
    """
    if not files:
        return Brief()
    first, *others = parts or [previous]
    briefs = [first if first.summary or not previous.summary else previous, *others]
    is_described = bool(intent.title or intent.description or intent.issues)
    departures = dict.fromkeys(_in_turn(brief.departures for brief in briefs)) if is_described else ()
    return Brief(
        summary=_joined(brief.summary for brief in briefs),
        departures=tuple(departures)[:MAX_DEPARTURES],
        read_first=_key_files(_in_turn(brief.read_first for brief in briefs), files),
    )


def _joined(summaries: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, summaries)))
    fitting = sum(length <= MAX_SUMMARY_CHARS for length in accumulate(map(len, distinct)))
    return " ".join(distinct[: max(1, fitting)])


def _key_files(named: Iterable[KeyFile], files: Sequence[FileChange]) -> tuple[KeyFile, ...]:
    """Keeps those that are files of the change, and never all of its files."""
    lines = sum(len(file.added) + len(file.removed) for file in files)
    if len(files) < MIN_FILES_TO_GUIDE or lines < MIN_LINES_TO_GUIDE:
        return ()
    paths = {file.path for file in files}
    kept: dict[str, KeyFile] = {}
    for each in named:
        if each.file in paths:
            kept.setdefault(each.file, each)
    return tuple(kept.values())[: min(MAX_KEY_FILES, len(files) - 1)]


def _in_turn(lists: Iterable[Sequence[T]]) -> list[T]:
    """The first of each list, then the second of each, so that no batch crowds out the others."""
    return [item for row in zip_longest(*lists) for item in row if item is not None]
