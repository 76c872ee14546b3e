"""The few knowledge entries that match a change."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property

from bot.changes.change import FileChange
from bot.domain.report import Knowledge, RetrievedEntry
from bot.learning.keywords import Keywords
from bot.learning.passages import passages, terms
from bot.learning.ranking import Ranking
from bot.policy.knowledge import KnowledgeEntry
from bot.structure.paths import Role, is_test, role_of

log = logging.getLogger(__name__)

MAX_ENTRIES = 5
_KEYWORD_WEIGHT = 3
_TEST_WEIGHT = 0.5


def retrieve(
    entries: Sequence[KnowledgeEntry], files: Sequence[FileChange]
) -> tuple[Knowledge, tuple[KnowledgeEntry, ...]]:
    """What the Report says, and the entries to show, best first. Never raises."""
    try:
        scores = _best_scores(entries, files)
    except Exception:  # a review is worth having without these notes, whatever went wrong
        log.exception("Knowledge retrieval failed")
        return Knowledge(status="failed"), ()
    best = sorted(scores, key=lambda number: (-scores[number], number))[:MAX_ENTRIES]
    listed = tuple(RetrievedEntry(id=entries[number].id, score=round(scores[number], 2)) for number in best)
    return Knowledge(status="retrieved" if best else "empty", entries=listed), tuple(entries[number] for number in best)


def _best_scores(entries: Sequence[KnowledgeEntry], files: Sequence[FileChange]) -> dict[int, float]:
    """An entry scores what its best passage does, so the size of a change adds nothing."""
    bank = _Bank(entries)
    best: dict[int, float] = {}
    for file in files:
        if role_of(file.path) is not Role.PROSE:
            weight = _TEST_WEIGHT if is_test(file.path) else 1
            for number, score in bank.matches(file):
                best[number] = max(best.get(number, 0), weight * score)
    return best


class _Bank:
    def __init__(self, entries: Sequence[KnowledgeEntry]) -> None:
        self._entries = entries
        self._owners: dict[str, list[int]] = {}
        for number, entry in enumerate(entries):
            for keyword in entry.keywords:
                self._owners.setdefault(keyword, []).append(number)
        self._keywords = Keywords(self._owners)

    def matches(self, file: FileChange) -> Iterator[tuple[int, float]]:
        """The floor is a keyword, not a score: BM25 takes `self` or `return` for rare if few entries say it."""
        applying = {number for number, entry in enumerate(self._entries) if entry.applies_to(file.path)}
        for passage in passages(file) if applying else ():
            found = self._keywords.found_in(passage)
            if named := {number for keyword in found for number in self._owners[keyword]} & applying:
                scores = self._ranking.scores(passage.terms | found)
                yield from ((number, scores[number]) for number in named)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking([_document(entry) for entry in self._entries])


def _document(entry: KnowledgeEntry) -> list[str]:
    return [*entry.keywords * _KEYWORD_WEIGHT, *terms(" ".join([*entry.keywords, entry.title, entry.text]))]
