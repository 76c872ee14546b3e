"""Kinds of finding that a team keeps voting down, each of which deserves an exemplar."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from bot.learning.cases import Case, Rating, recently_rated
from bot.learning.lessons import MIN_SUPPORTING
from bot.learning.similarity import RELATED, Index


class Cluster(BaseModel, frozen=True):
    representative: Case
    """The one that the others are most like."""
    count: int
    reasons: tuple[str, ...]
    """What maintainers said, newest first."""
    case_ids: tuple[str, ...]


def noise_clusters(cases: Iterable[Case]) -> list[Cluster]:
    """Of one team, largest first. No case is in two."""
    by_rule: dict[str, list[tuple[Case, Rating]]] = defaultdict(list)
    for case, rating in recently_rated(cases):
        if rating.voted:
            by_rule[case.rule_id].append((case, rating))
    clusters = [cluster for rule in sorted(by_rule) for cluster in _clusters(by_rule[rule])]
    return sorted(clusters, key=lambda cluster: -cluster.count)


def _clusters(voted: list[tuple[Case, Rating]]) -> Iterator[Cluster]:
    index = Index([case for case, _ in voted])
    useful = {number for number, (_, rating) in enumerate(voted) if rating.useful}
    left = set(range(len(voted))) - useful
    alike = {
        number: {other: score for other, score in enumerate(index.similarities(voted[number][0])) if score >= RELATED}
        for number in sorted(left)
    }
    left = {number for number in left if useful.isdisjoint(alike[number])}
    while left:
        groups = {number: sorted(left.intersection(alike[number])) for number in sorted(left)}
        centre = max(
            groups, key=lambda number: (len(groups[number]), sum(map(alike[number].__getitem__, groups[number])))
        )
        members = [voted[number] for number in groups[centre]]
        if len(members) < MIN_SUPPORTING:
            return
        yield Cluster(
            representative=voted[centre][0],
            count=len(members),
            reasons=tuple(dict.fromkeys(rating.reason for _, rating in members if rating.reason)),
            case_ids=tuple(case.id for case, _ in members),
        )
        left.difference_update(groups[centre])
