"""Spends a batch's budget on its best candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.structure.outline import Excerpt, line_ranges
from bot.structure.related.candidates import MIN_SCORE, ExcerptCandidate, RelatedBatch

_CHARACTERS_PER_TOKEN = 4
_LINE_NUMBER = 6  # characters that the prompt adds to each line
_HEADING = 30  # and to each excerpt
_RESERVE = 0.3
"""The share of the budget that long functions leave free until their callers have had a turn."""
_FULLER = 0.55
"""What the rest of a function is worth, beside the lines that led to it."""
_SERIES_DECAY = 0.8


def select(batch: RelatedBatch) -> list[Excerpt]:
    budget = _ExcerptBudget(batch)
    reserve = budget.room * _RESERVE
    ranked = _ranked(batch.leads)
    chosen: dict[int, Sequence[Excerpt]] = {}
    for rank, lead in enumerate(ranked):
        chosen[rank] = budget.take(lead.excerpts, leaving=reserve if lead.shorter else 0) or budget.take(lead.shorter)
    for rank, lead in enumerate(ranked):
        if _was_shortened(lead, chosen[rank]):
            chosen[rank] = budget.take(lead.excerpts) or chosen[rank]
    return list(_merged([excerpt for excerpts in chosen.values() for excerpt in excerpts]))


def _ranked(leads: Sequence[ExcerptCandidate]) -> list[ExcerptCandidate]:
    def order(lead: ExcerptCandidate) -> tuple[float, int]:
        return -lead.score, sum(len(it.lines) for it in lead.excerpts)

    weighed = []
    earlier: Counter[str | None] = Counter()
    for lead in sorted(dict.fromkeys(leads), key=order):
        score = lead.score * (_SERIES_DECAY ** earlier[lead.series] if lead.series else 1)
        earlier[lead.series] += 1
        weighed += [replace(lead, score=score), ExcerptCandidate(score * _FULLER, lead.fuller)]
    return sorted((lead for lead in weighed if lead.excerpts and lead.score >= MIN_SCORE), key=order)


def _was_shortened(lead: ExcerptCandidate, chosen: Sequence[Excerpt]) -> bool:
    return bool(lead.shorter) and tuple(chosen) != lead.excerpts


class _ExcerptBudget:
    def __init__(self, batch: RelatedBatch) -> None:
        self.room = batch.budget_tokens * _CHARACTERS_PER_TOKEN
        self._batch = batch
        self._taken: defaultdict[str, set[int]] = defaultdict(set)

    def take(self, excerpts: Sequence[Excerpt], leaving: float = 0) -> Sequence[Excerpt]:
        """Those that add something, if together they fit. No line is paid for twice."""
        useful = [it for it in excerpts if self._adds_something(it)]
        cost = sum(_HEADING + len(it.path) + len(it.why) for it in useful)
        cost += sum(_LINE_NUMBER + len(text) for it in useful for _, text in self._untaken(it))
        if cost > self.room - leaving:
            return ()
        self.room -= cost
        for excerpt in useful:
            self._taken[excerpt.path].update(range(excerpt.start, excerpt.end + 1))
        return useful

    def _untaken(self, excerpt: Excerpt) -> Iterator[tuple[int, str]]:
        taken = self._taken[excerpt.path]
        return (line for line in enumerate(excerpt.lines, excerpt.start) if line[0] not in taken)

    def _adds_something(self, excerpt: Excerpt) -> bool:
        shown = self._batch.shown.get(excerpt.path, ())
        return any(number not in shown and text.strip(" \t)]},;") for number, text in self._untaken(excerpt))


def _merged(ranked: Sequence[Excerpt]) -> Iterator[Excerpt]:
    """Excerpts that overlap or touch become one, in the place of the best of them."""
    lines: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for excerpt in ranked:
        lines[excerpt.path].update(enumerate(excerpt.lines, excerpt.start))
    run_at = {
        (path, line): (path, start, end)
        for path in lines
        for start, end in line_ranges(set(lines[path]))
        for line in range(start, end + 1)
    }
    whys: defaultdict[tuple[str, int, int], list[str]] = defaultdict(list)
    for excerpt in ranked:
        whys[run_at[excerpt.path, excerpt.start]].append(excerpt.why)
    for (path, start, end), reasons in whys.items():
        text = tuple(lines[path][line] for line in range(start, end + 1))
        yield Excerpt(path, start, end, text, "; ".join(list(dict.fromkeys(reasons))[:3]))
