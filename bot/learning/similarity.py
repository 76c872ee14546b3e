"""How much two findings say the same thing: the cosine of their words, with rare words counting most.

Code is left out. It differs between two findings of one kind, and is alike between a nit and a bug in one place.
"""

import math
import re
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[np.floating[Any]]]"

CLOSE = 0.3
"""Findings of different kinds hardly ever come this close."""
RELATED = 0.1

_CODE = re.compile(r"`[^`]*`")
_LETTER = re.compile(r"[^\W\d_]")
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
_FILLER_WEIGHT = 0.5  # these words carry tone, but two findings are not alike for them alone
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
        import numpy as np  # too slow to import for the reviews that compare nothing

        terms = [_terms(finding) for finding in findings]
        # Sorted, so that sums come out the same in every process.
        self._columns = {term: column for column, term in enumerate(sorted(set().union(*terms)))}
        rows = np.zeros((len(terms), len(self._columns)), np.float32)
        for row, own in zip(rows, terms, strict=True):
            row[list(map(self._columns.__getitem__, own))] = 1
        size = len(findings) + _SMOOTHING
        self._unseen = math.log(size)
        self._weights = np.log(size / (rows.sum(axis=0) + 1))
        self._weights[[self._columns[term] for term in _FILLER & self._columns.keys()]] *= _FILLER_WEIGHT
        rows *= self._weights
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        self._rows: Array = rows / np.where(lengths, lengths, 1)

    def similarities(self, finding: Worded) -> list[float]:
        """From 0 to 1, one for each finding in the index."""
        return [*self.cosines(finding).astype(float).clip(0, 1).round(5).tolist()]

    def cosines(self, finding: Worded) -> Array:
        terms = _terms(finding)
        known = sorted(self._columns[term] for term in terms if term in self._columns)
        weights = self._weights[known]
        length = math.sqrt(weights @ weights + (len(terms) - len(known)) * self._unseen**2)
        products: Array = self._rows[:, known] @ weights
        return products / (length or 1)

    def among(self) -> Array:
        """The cosine of each finding in the index with each other."""
        return self._rows @ self._rows.T


def prose(finding: Worded) -> tuple[str, str]:
    """The title and the explanation's opening, without code unless that is all they say."""
    title, opening = finding.message[:_OPENING], finding.explanation[:_OPENING]
    plain = _CODE.sub(" ", title), _CODE.sub(" ", opening)
    return plain if any(map(_LETTER.search, plain)) else (title, opening)


def _terms(finding: Worded) -> set[str]:
    return _stems(" ".join(prose(finding)).lower())


def _stems(text: str) -> set[str]:
    return set(map(_stem, text.translate(_MARKS).split()))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return word if word in _FILLER else word.removesuffix("s")[:_STEM_LENGTH]
