"""Whether a finding is much like those that were voted down, and unlike those that were voted up."""

from collections.abc import Sequence
from statistics import fmean

from bot.calibration.examples import Example
from bot.calibration.similarity import CLOSE

FEWEST_ALIKE = 3
NOISE_SHARE = 0.7
"""Of the look-alikes' votes, the closest and newest counting most."""
FADE = 0.8
"""What a look-alike counts against the next newer one."""
FAINTEST = 0.05
TRUST = 0.45
"""The bar for a look-alike falls from CLOSE towards FAINTEST by this factor with each useful finding."""
ABOVE_CHANCE = 2
"""The bar stays this many times above the finding's mean likeness to the useful ones."""

Compared = tuple[Example, float]


def noise_lookalikes(compared: Sequence[Compared], only_close: bool) -> list[Compared]:
    """Of one rule's rated findings, newest first: the down-voted look-alikes if they settle it, or else none."""
    bar = CLOSE if only_close else _bar(compared)
    alike = [pair for pair in compared if pair[1] >= bar]
    noise = [pair for pair in alike if not pair[0].useful]
    if sum(min(example.weight, 1) for example, _ in noise) < FEWEST_ALIKE:
        return []
    says = [(each.useful, each.weight * closeness * FADE**age) for age, (each, closeness) in enumerate(alike)]
    against = sum(say for useful, say in says if not useful)
    return noise if against >= NOISE_SHARE * sum(say for _, say in says) else []


def _bar(compared: Sequence[Compared]) -> float:
    """A faint likeness means something only if there are useful findings that it could have had as well."""
    useful = [similarity for example, similarity in compared if example.useful]
    if not useful:
        return CLOSE
    return min(CLOSE, max(FAINTEST + (CLOSE - FAINTEST) * TRUST ** len(useful), ABOVE_CHANCE * fmean(useful)))
