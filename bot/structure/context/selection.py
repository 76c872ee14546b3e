"""Spend a batch's budget on its best leads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.structure.context.leads import Batch, runs
from bot.structure.excerpt import Excerpt

_CHARACTERS_PER_TOKEN = 4
_LINE_NUMBER = 6  # characters that the prompt adds to each line
_HEADING = 30  # and to each excerpt


def select(batch: Batch) -> list[Excerpt]:
    room = batch.budget_tokens * _CHARACTERS_PER_TOKEN
    taken: defaultdict[str, set[int]] = defaultdict(set)
    chosen: list[Excerpt] = []
    for lead in sorted(batch.leads, key=lambda lead: (-lead.score, _cost(lead.excerpts))):
        for excerpts in (lead.excerpts, lead.shorter):
            fresh = [part for excerpt in excerpts for part in _fresh_parts(excerpt, batch, taken)]
            if (cost := _cost(fresh)) <= room:
                room -= cost
                chosen += fresh
                for part in fresh:
                    taken[part.path].update(range(part.start, part.end + 1))
                break
    return chosen


def _fresh_parts(excerpt: Excerpt, batch: Batch, taken: Mapping[str, set[int]]) -> Iterator[Excerpt]:
    for start, end in runs(set(range(excerpt.start, excerpt.end + 1)) - taken[excerpt.path]):
        lines = excerpt.lines[start - excerpt.start : end - excerpt.start + 1]
        unseen = (line for number, line in enumerate(lines, start) if not batch.shows(excerpt.path, number, number))
        if any(line.strip(" \t)]},;") for line in unseen):
            why = excerpt.why if len(lines) == len(excerpt.lines) else f"{excerpt.why} (a further part)"
            yield Excerpt(excerpt.path, start, end, lines, why)


def _cost(excerpts: Sequence[Excerpt]) -> int:
    return sum(
        _HEADING + len(it.path) + len(it.why) + sum(map(len, it.lines)) + _LINE_NUMBER * len(it.lines)
        for it in excerpts
    )
