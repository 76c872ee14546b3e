"""The exemplars that one review is shown."""

from collections.abc import Sequence

from bot.changes.change import FileChange
from bot.learning.passages import passages, terms
from bot.learning.ranking import Ranking
from bot.policy.exemplars import Exemplar

BUDGET_TOKENS = 8_000
_CHARACTERS_PER_TOKEN = 3
_HEADING_TOKENS = 20  # the type, category and principle


def pick_exemplars(exemplars: Sequence[Exemplar], files: Sequence[FileChange]) -> Sequence[Exemplar]:
    """In their own order, and all that apply while they fit, so that one review's prompt is cached for the next."""
    applying = [each for each in exemplars if not each.paths or any(each.applies_to(file.path) for file in files)]
    own = [each for each in applying if not each.builtin]
    room = BUDGET_TOKENS - sum(tokens(each) for each in applying if each.builtin)
    if not own or sum(map(tokens, own)) <= room:
        return applying
    picked = set()
    for exemplar in _best_first(own, files):
        if tokens(exemplar) <= room:
            room -= tokens(exemplar)
            picked.add(exemplar)
    return [each for each in applying if each.builtin or each in picked]


def tokens(exemplar: Exemplar) -> int:
    characters = sum(map(len, (exemplar.id, exemplar.diff, exemplar.verdict, *exemplar.paths)))
    return _HEADING_TOKENS + characters // _CHARACTERS_PER_TOKEN


def _best_first(exemplars: Sequence[Exemplar], files: Sequence[FileChange]) -> list[Exemplar]:
    """By the best passage in a file to which each applies. Of two that tie, the earlier stays first."""
    ranking = Ranking([[each.id, *terms(f"{each.id} {each.diff} {each.verdict}")] for each in exemplars])
    best = [0.0] * len(exemplars)
    for file in files:
        applying = [number for number, each in enumerate(exemplars) if each.applies_to(file.path)]
        for passage in passages(file):
            scores = ranking.scores(passage.terms)
            for number in applying:
                best[number] = max(best[number], scores[number])
    return [exemplars[number] for number in sorted(range(len(exemplars)), key=lambda number: -best[number])]
