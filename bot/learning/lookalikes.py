"""Whether a finding is much like those that were voted down, and unlike those that were voted up."""

from collections.abc import Sequence
from statistics import fmean

from bot.learning.examples import Example
from bot.learning.similarity import CLOSE

FEWEST_ALIKE = 3
NOISY_FORECAST = 0.285
"""The least forecast at which look-alikes suppress. Lower is quieter, and loses more useful findings."""
NOISE_SHARE = 0.5
"""Of the look-alikes' votes, the closest and newest counting most."""
CLOSE_NOISE_SHARE = 0.7
"""The same among the close ones, so that two new 👍 undo a lesson however many 👎 taught it."""
FADE = 0.8
"""What a look-alike counts against the next newer one."""
FAINTEST = 0.05
TRUST = 0.45
"""The bar for a look-alike falls from CLOSE towards FAINTEST by this factor with each useful finding."""

Compared = tuple[Example, float]


def noise_lookalikes(compared: Sequence[Compared], only_close: bool) -> list[Compared]:
    """Of one rule's rated findings, newest first: the down-voted look-alikes if they prevail, or else none."""
    compared = [pair for pair in compared if pair[0].message]  # one whose text has expired resembles nothing
    bar = CLOSE if only_close else _bar(compared)
    alike = [pair for pair in compared if pair[1] >= bar]
    noise = [pair for pair in alike if not pair[0].useful]
    if sum(min(example.weight, 1) for example, _ in noise) < FEWEST_ALIKE:
        return []
    close = [pair for pair in alike if pair[1] >= CLOSE]
    return noise if _noise_holds(NOISE_SHARE, alike) and _noise_holds(CLOSE_NOISE_SHARE, close) else []


def _noise_holds(share: float, alike: Sequence[Compared]) -> bool:
    says = [(each.useful, each.weight * closeness * FADE**age) for age, (each, closeness) in enumerate(alike)]
    return sum(say for useful, say in says if not useful) >= share * sum(say for _, say in says)


def _bar(compared: Sequence[Compared]) -> float:
    """A faint likeness means something only if there are useful findings that it could have had as well."""
    useful = [similarity for example, similarity in compared if example.useful]
    if not useful:
        return CLOSE
    return min(CLOSE, max(FAINTEST + (CLOSE - FAINTEST) * TRUST ** len(useful), fmean(useful)))
