"""The vote that a finding can expect, from a kernel ridge regression on all the votes of its rule.

Unlike a count of neighbours, it discounts what the down-voted findings share with the up-voted ones.
"""

from collections.abc import Sequence

from bot.learning.examples import Example
from bot.learning.similarity import Array, Index

UNKNOWN = 0.2
"""The forecast for a finding that is like no other."""
DOUBT = 1.0
"""How little one new vote is believed. At 1, it moves the forecast for the same finding halfway."""
HALF_LIFE = 15
"""In newer ratings of the rule."""


class Forecast:
    def __init__(self, rated: Sequence[Example], index: Index) -> None:
        """The rated findings are newest first, and those of the index."""
        import numpy as np  # too slow to import for the reviews that compare nothing

        weights = np.array([each.weight * 0.5 ** (age / HALF_LIFE) for age, each in enumerate(rated)])
        surprises = np.array([(not each.useful) - UNKNOWN for each in rated])
        self._pulls = np.linalg.solve(index.among() + np.diag(DOUBT / np.maximum(weights, 1e-6)), surprises)

    def noise(self, cosines: Array) -> float:
        """About 0 for a sure 👍 and 1 for a sure 👎. It ranks findings, and is no probability."""
        return UNKNOWN + float(cosines @ self._pulls)
