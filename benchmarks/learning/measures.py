"""Compares measures of similarity on the reworded findings.

python benchmarks/learning/measures.py

It downloads the embedding model.
"""

import random
import re
from collections.abc import Callable, Iterator

import numpy as np
from findings import SETS, Wording, wordings
from team import WRONG

from bot.domain.words import overlap, stems, words
from bot.learning.lookalikes import FEWEST_ALIKE
from bot.learning.meaning import Blended, load
from bot.learning.similarity import Index

Measure = Callable[[list[Wording]], np.ndarray]
MOST_LOST = 0.05


def main() -> None:
    measures: dict[str, Measure] = {
        "weighted words (in use)": in_use,
        "shared words": shared(lambda each: stems(prose(each))),
        "shared words, with code": shared(lambda each: stems(f"{each.message} {each.explanation} {each.code_snippet}")),
        "shared 4-letter runs": shared(letter_runs),
        "weighted words and MiniLM": minilm,
    }
    for name in SETS:
        findings = wordings(name)
        print(f"{name}: nearest three of the same kind; noise caught by look-alikes; by regression")
        for label, measure in measures.items():
            scores = measure(findings) * np.array([[a.rule_id == b.rule_id for a in findings] for b in findings])
            bars = np.quantile(scores[scores > 0], np.arange(0.05, 0.95, 0.05))
            alike = max(caught(findings, scores, by_lookalikes(bar)) for bar in bars)
            fitted = caught(findings, scores, by_regression)
            print(f"  {label:26}{nearest_three(findings, scores):5.0%}{alike:5.0%}{fitted:5.0%}")


def prose(finding: Wording) -> str:
    return re.sub(r"`[^`]*`", " ", f"{finding.message}. {finding.explanation}")


def in_use(findings: list[Wording]) -> np.ndarray:
    index = Index(findings)
    return np.array([index.similarities(each) for each in findings])


def shared(terms: Callable[[Wording], set[str]]) -> Measure:
    def measure(findings: list[Wording]) -> np.ndarray:
        sets = [terms(each) for each in findings]
        return np.array([[overlap(first, second) for first in sets] for second in sets])

    return measure


def letter_runs(finding: Wording) -> set[str]:
    return {f" {word} "[start : start + 4] for word in words(prose(finding)) for start in range(len(word) - 1)}


def minilm(findings: list[Wording]) -> np.ndarray:
    return Blended(findings, load("Xenova/all-MiniLM-L6-v2")).among()


def nearest_three(findings: list[Wording], scores: np.ndarray) -> float:
    hits = []
    for number, finding in enumerate(findings):
        if finding.nit:
            # Reversed, so that ties at 0 do not favour the nits, which come first.
            others = [other for other in np.argsort(scores[number], kind="stable")[::-1] if other != number]
            hits += [findings[other].kind == finding.kind for other in others[:3]]
    return float(np.mean(hits))


Decider = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From new-to-rated similarities, rated-to-rated similarities and down-votes, how noisy each new finding seems."""


def by_lookalikes(bar: float) -> Decider:
    def decide(new: np.ndarray, _: np.ndarray, down: np.ndarray) -> np.ndarray:
        says = new * (new >= bar)
        return (says @ down) / (says.sum(axis=1) + 0.01) * ((new >= bar) @ down >= FEWEST_ALIKE)

    return decide


def by_regression(new: np.ndarray, rated: np.ndarray, down: np.ndarray) -> np.ndarray:
    return new @ np.linalg.solve(rated + np.eye(len(rated)), down - down.mean())


def caught(findings: list[Wording], scores: np.ndarray, decide: Decider) -> float:
    """The share of unseen noise above the cut that loses MOST_LOST of the useful findings, chosen with hindsight."""
    noise, useful = [], []
    for disliked, rated, down in teams(findings):
        new = np.setdiff1d(np.arange(len(findings)), rated)
        noisiness = decide(scores[np.ix_(new, rated)], scores[np.ix_(rated, rated)], down)
        noise += list(noisiness[disliked[new]])
        useful += list(noisiness[~disliked[new]])
    return float(np.mean(np.array(noise) > np.quantile(useful, 1 - MOST_LOST)))


def teams(findings: list[Wording]) -> Iterator[tuple[np.ndarray, list[int], np.ndarray]]:
    """Each dislikes four kinds of nit, and has voted on 100 findings."""
    for seed in range(40):
        source = random.Random(seed)
        kinds = source.sample(sorted({each.kind for each in findings if each.nit}), 4)
        disliked = np.array([each.kind in kinds for each in findings])
        rated = source.sample(list(np.flatnonzero(disliked)), 40) + source.sample(list(np.flatnonzero(~disliked)), 60)
        yield disliked, rated, np.array([float(disliked[each] != (source.random() < WRONG)) for each in rated])


if __name__ == "__main__":
    main()
