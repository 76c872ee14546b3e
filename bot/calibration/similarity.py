"""How much two findings say the same thing: the cosine of their words, with rare words counting most.

Code is left out. It differs between two findings of one kind, and is alike between a nit and a bug in one place.
"""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Protocol

CLOSE = 0.3
"""Findings of different kinds hardly ever come this close."""
RELATED = 0.1

_CODE = re.compile(r"`[^`]*`")
_SIGNS = f"{string.punctuation}{string.digits}\u2013\u2014\u2018\u2019“”…"
_MARKS = str.maketrans({chr(code): chr(code) for code in range(128)} | dict.fromkeys(_SIGNS, " "))  # a miss is slow
# Unlike in a search, "could", "if" and "when" stay: they tell a doubt from a claim.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at been by for from has have in into is it its of on or s so that the their then there these "
        "this to was which with",
    )
)
_STEM_LENGTH = 4
_OPENING = 240  # it says what is wrong; the longer the rest, the more words any two findings share
_SMOOTHING = 20  # among a handful of findings, no word can be called common


class Worded(Protocol):
    @property
    def message(self) -> str: ...
    @property
    def explanation(self) -> str: ...


class Index:
    def __init__(self, findings: Sequence[Worded]) -> None:
        self._terms = [_terms(finding) for finding in findings]
        size = len(findings) + _SMOOTHING
        self._unseen = math.log(size) ** 2
        counts = Counter(chain.from_iterable(self._terms))
        self._squares = {term: math.log(size / (count + 1)) ** 2 for term, count in counts.items()}
        # fsum gives the same in any order, and so in every process.
        self._lengths = [math.sqrt(math.fsum(map(self._squares.__getitem__, terms))) for terms in self._terms]

    def similarities(self, finding: Worded) -> list[float]:
        """From 0 to 1, one for each finding in the index."""
        terms = _terms(finding)
        own = math.sqrt(math.fsum(self._squares.get(term, self._unseen) for term in terms))
        square = self._squares.__getitem__
        return [
            min(1, math.fsum(map(square, shared)) / (own * length)) if (shared := terms & other) else 0
            for other, length in zip(self._terms, self._lengths, strict=True)
        ]


def _terms(finding: Worded) -> set[str]:
    text = f"{finding.message[:_OPENING]} {finding.explanation[:_OPENING]}".lower()
    return _stems(_CODE.sub(" ", text)) or _stems(text)


def _stems(text: str) -> set[str]:
    stems = set(map(_stem, text.translate(_MARKS).split()))
    stems.discard("")
    return stems


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return "" if word in _FILLER else word.removesuffix("s")[:_STEM_LENGTH]
