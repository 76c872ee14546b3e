"""Picks the knowledge entries and exemplars that match a change, by keywords and BM25.

The change is cut into short passages. Each is matched by itself, so words from far apart never add up to a match.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bot.changes.change import FileChange, Hunk
from bot.domain.report import KnowledgeStatus, RetrievedEntry
from bot.domain.text import words
from bot.policy.exemplars import Exemplar
from bot.policy.knowledge import KnowledgeEntry
from bot.structure.languages import language_of
from bot.structure.paths import FileRole, is_test, role_of

log = logging.getLogger(__name__)

_PASSAGE_LINES = 16
_PASSAGE_STEP = _PASSAGE_LINES // 2  # passages overlap, so lines that are close together always share one
_MAX_LINE_CHARS = 500
_NAME = re.compile(r"\w+")
_LEXEME = re.compile(r"\w+|\S")

_GAP = " ... "

MAX_KNOWLEDGE_ENTRIES = 5
_KEYWORD_WEIGHT = 3
_TEST_WEIGHT = 0.5

MAX_EXEMPLAR_TOKENS = 8_000
_CHARACTERS_PER_TOKEN = 3
_HEADING_TOKENS = 20  # the type, category and principle


def retrieve(
    entries: Sequence[KnowledgeEntry], files: Sequence[FileChange]
) -> tuple[KnowledgeStatus, tuple[KnowledgeEntry, ...]]:
    """Returns the status for the Report, and the knowledge entries to show, best first. Never raises."""
    try:
        scores = _best_scores(entries, files)
    except Exception:  # a review is worth having without these notes, whatever went wrong
        log.exception("Knowledge retrieval failed")
        return KnowledgeStatus(status="failed"), ()
    best = sorted(scores, key=lambda number: (-scores[number], number))[:MAX_KNOWLEDGE_ENTRIES]
    listed = tuple(RetrievedEntry(id=entries[number].id, score=round(scores[number], 2)) for number in best)
    status = KnowledgeStatus(status="retrieved" if best else "empty", entries=listed)
    return status, tuple(entries[number] for number in best)


def pick_exemplars(exemplars: Sequence[Exemplar], files: Sequence[FileChange]) -> Sequence[Exemplar]:
    """Returns the exemplars that apply, or the best of them if they do not all fit.

    They keep their own order, so that one review's prompt is cached for the next.
    """
    applying = [each for each in exemplars if not each.paths or any(each.applies_to(file.path) for file in files)]
    own = [each for each in applying if not each.builtin]
    room = MAX_EXEMPLAR_TOKENS - sum(exemplar_tokens(each) for each in applying if each.builtin)
    if not own or sum(map(exemplar_tokens, own)) <= room:
        return applying
    picked = set()
    for exemplar in _best_first(own, files):
        if exemplar_tokens(exemplar) <= room:
            room -= exemplar_tokens(exemplar)
            picked.add(exemplar)
    return [each for each in applying if each.builtin or each in picked]


def exemplar_tokens(exemplar: Exemplar) -> int:
    characters = sum(map(len, (exemplar.id, exemplar.diff, exemplar.verdict, *exemplar.paths)))
    return _HEADING_TOKENS + characters // _CHARACTERS_PER_TOKEN


def terms(text: str) -> list[str]:
    """Returns each name whole, and its parts too: `readFile` gives `readfile`, `read` and `file`."""
    return [term for name in _NAME.findall(text) for term in _terms_of_name(name)]


class Ranking:
    def __init__(self, documents: list[list[str]]) -> None:
        # With numpy, it is too slow to import for the reviews that rank nothing.
        import bm25s  # type: ignore[import-untyped]

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG
        self._index = bm25s.BM25()
        self._index.index(documents, show_progress=False)

    def scores(self, query: Iterable[str]) -> list[float]:
        """Scores each document, with 0 for one that has none of the terms."""
        known = self._index.get_tokens_ids(sorted(query))  # sorted, so that every process rounds the sums alike
        scores: list[float] = self._index.get_scores_from_ids(known).tolist()
        return scores


@dataclass(frozen=True)
class Passage:
    code: str
    """Changed lines and their context, as `spaced` writes them."""
    changed: str
    """The changed lines alone."""
    terms: frozenset[str]
    changed_terms: frozenset[str]


def passages(file: FileChange) -> Iterator[Passage]:
    """Cuts a file's hunks into passages, as they are after the change and without comment lines."""
    for hunk in file.hunks:
        yield from _passages(hunk, language_of(file.path).comment_marks)


def spaced(code: str) -> str:
    """Writes code in lower case with a space around each name and mark, so that substrings match in any layout."""
    return f" {' '.join(_LEXEME.findall(code.lower()))} "


@dataclass(frozen=True)
class Keyword:
    text: str
    pieces: tuple[str, ...]
    """They must stand in this order, with any code between them."""

    @classmethod
    def of(cls, text: str) -> "Keyword":
        call = re.sub(r"(?<=\w)\(\)$", "(", text)  # `send()` means any call of `send`
        return cls(text, tuple(spaced(piece) for piece in call.split(_GAP) if piece.strip()))

    def stands_in(self, passage: Passage) -> bool:
        """Whether it occurs in the passage and touches a changed line. A lone word may be part of a longer name."""
        if self.text.lower() in passage.changed_terms:
            return True
        position = 0
        for piece in self.pieces:
            if (found := passage.code.find(piece, position)) < 0:
                return False
            position = found + len(piece) - 1  # neighbours share a space
        return any(piece in passage.changed for piece in self.pieces)


class Keywords:
    """An index of keywords by their longest name or mark, so that a passage is searched only for likely ones."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_name: dict[str, list[Keyword]] = {}
        for text in dict.fromkeys(texts):
            keyword = Keyword.of(text)
            self._by_name.setdefault(max("".join(keyword.pieces).split(), key=len), []).append(keyword)

    def found_in(self, passage: Passage) -> set[str]:
        names = passage.terms.union(passage.code.split())
        possible = (keyword for name in names for keyword in self._by_name.get(name, ()))
        return {keyword.text for keyword in possible if keyword.stands_in(passage)}


class _KnowledgeIndex:
    def __init__(self, entries: Sequence[KnowledgeEntry]) -> None:
        self._entries = entries
        self._owners: dict[str, list[int]] = {}
        for number, entry in enumerate(entries):
            for keyword in entry.keywords:
                self._owners.setdefault(keyword, []).append(number)
        self._keywords = Keywords(self._owners)

    def matches(self, file: FileChange) -> Iterator[tuple[int, float]]:
        """Yields the number and score of each entry that has a keyword in a passage of the file.

        The floor is a keyword, not a score: BM25 takes `self` or `return` for rare if few entries say it.
        """
        applying = {number for number, entry in enumerate(self._entries) if entry.applies_to(file.path)}
        for passage in passages(file) if applying else ():
            found = self._keywords.found_in(passage)
            if named := {number for keyword in found for number in self._owners[keyword]} & applying:
                scores = self._ranking.scores(passage.terms | found)
                yield from ((number, scores[number]) for number in named)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking([_document(entry) for entry in self._entries])


def _passages(hunk: Hunk, comment_marks: tuple[str, ...]) -> Iterator[Passage]:
    lines = [(text.strip()[:_MAX_LINE_CHARS], changed) for text, changed in _new_side(hunk)]
    lines = [(text, changed) for text, changed in lines if text and not _is_comment(text, comment_marks)]
    for start in range(0, max(1, len(lines) - _PASSAGE_STEP), _PASSAGE_STEP):
        run = lines[start : start + _PASSAGE_LINES]
        if changed := "\n".join(text for text, changed in run if changed):
            code = "\n".join(text for text, _ in run)
            yield Passage(spaced(code), spaced(changed), frozenset(terms(code)), frozenset(terms(changed)))


def _new_side(hunk: Hunk) -> Iterator[tuple[str, bool]]:
    """Yields each line that remains, and whether it counts as changed: it is new, or stands next to a removal."""
    yield hunk.section, False
    for number, line in enumerate(hunk.lines):
        if not line.removed:
            beside_removal = any(each.removed for each in hunk.lines[max(0, number - 1) : number + 2])
            yield line.text, line.added or beside_removal


def _is_comment(line: str, marks: tuple[str, ...]) -> bool:
    return line.startswith(marks) or ("/*" in marks and line.startswith("* "))


@lru_cache(maxsize=4096)
def _terms_of_name(name: str) -> tuple[str, ...]:
    parts = words(name)
    return tuple(parts) if name.isalpha() and name[1:].islower() else tuple(dict.fromkeys([name.lower(), *parts]))


def _best_scores(entries: Sequence[KnowledgeEntry], files: Sequence[FileChange]) -> dict[int, float]:
    """Scores each entry by its best passage, so that the size of a change adds nothing."""
    index = _KnowledgeIndex(entries)
    best: dict[int, float] = {}
    for file in files:
        if role_of(file.path) is not FileRole.PROSE:
            weight = _TEST_WEIGHT if is_test(file.path) else 1
            for number, score in index.matches(file):
                best[number] = max(best.get(number, 0), weight * score)
    return best


def _document(entry: KnowledgeEntry) -> list[str]:
    return [*entry.keywords * _KEYWORD_WEIGHT, *terms(" ".join([*entry.keywords, entry.title, entry.text]))]


def _best_first(exemplars: Sequence[Exemplar], files: Sequence[FileChange]) -> list[Exemplar]:
    """Sorts exemplars by their best passage in a file to which they apply. Of two that tie, the earlier is first."""
    ranking = Ranking([[each.id, *terms(f"{each.id} {each.diff} {each.verdict}")] for each in exemplars])
    best = [0.0] * len(exemplars)
    for file in files:
        applying = [number for number, each in enumerate(exemplars) if each.applies_to(file.path)]
        for passage in passages(file):
            scores = ranking.scores(passage.terms)
            for number in applying:
                best[number] = max(best[number], scores[number])
    return [exemplars[number] for number in sorted(range(len(exemplars)), key=lambda number: -best[number])]
