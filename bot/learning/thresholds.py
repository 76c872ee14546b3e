"""The confidence below which a team has shown that a rule's findings are noise, judged by a Wilson interval."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from bot.domain.finding import Category
from bot.domain.text import words
from bot.learning.votes import Case, count_pulls, firmly_rated, recently_rated

Z_95 = 1.96

MIN_RATED = 5
MIN_VOTED_DOWN_IN_REVIEWS = 8
"""Fewer say more about a few kinds of finding than about their whole category."""
MIN_PULLS_IN_REVIEWS = 3
HALF_LIFE = timedelta(days=90)
HALF_LIFE_RATINGS = 30
"""A busy team outvotes its past sooner than the calendar would."""
MIN_NOISE_SHARE = 0.7
"""The share of noise that the findings below a threshold must have, at the low end of its interval."""
MIN_SEPARATION = 0.05
"""A smaller gap between the mean confidence of useful findings and of noise is taken for none."""
_Z = 1.28  # 90%, one-sided
_Z_CHOSEN = 1.96  # the best of many possible cuts looks better than it is
_STEP = 0.01
_SECURITY_TOOL = re.compile(
    r"secret|secur|leak|vuln|sast|audit|trufflehog|kingfisher|nosey|ggshield|gitguardian|credsweeper|credscan|talisman"
    r"|bandit|gosec|brakeman|flawfinder|njsscan|mobsf|bearer|devskim|binskim|zizmor|poutine|scorecard|horusec|slither"
    r"|trivy|grype|snyk|osv|dependency.?check|safety|scout|anchore|clair|retire|checkov|tfsec|kics|terrascan|kubescape"
    r"|checkmarx|fortify|veracode|\bzap|nuclei|prowler",
    re.IGNORECASE,
)


class _WeightedRating(NamedTuple):
    confidence: float
    weight: float
    useful: bool


def suppress_below(cases: Iterable[Case]) -> float:
    """Returns the threshold that one rule's cases set: 0 for none, and 1.01 when even a certain finding is noise.

    Age is measured from the newest rating, so that a quiet team forgets nothing.
    """
    recent = recently_rated(cases)
    if len(recent) < MIN_RATED or is_security(recent[0][0].rule_id) or any(case.security for case, _ in recent):
        return 0
    newest = recent[0][1].at
    rated = []
    newer: dict[datetime, int] = {}  # ratings of one moment, as in an import, are equally old
    for rank, (case, rating) in enumerate(recent):
        half_lives = max((newest - rating.at) / HALF_LIFE, newer.setdefault(rating.at, rank) / HALF_LIFE_RATINGS)
        rated.append(_WeightedRating(case.confidence, min(rating.weight, 1) * 0.5**half_lives, rating.useful))
    # Where confidence says nothing, the whole rule is noise or no part of it can be called so.
    below, z = (_noisiest_low_end(rated), _Z_CHOSEN) if _separates(rated) else (rated, _Z)
    noise = [each for each in below if not each.useful]
    share, _ = wilson(sum(each.weight for each in noise), sum(each.weight for each in below), z)
    return round(max(noise).confidence + _STEP, 2) if len(below) >= MIN_RATED and share >= MIN_NOISE_SHARE else 0


def review_thresholds(cases: Iterable[Case], lessons_written: bool) -> dict[str, float]:
    """Returns the thresholds of Keeneye's own reviews, by rule. They take more evidence, and only votes and fixes.

    Once a model writes the team's lessons, votes that make no lesson are about unrelated things. A threshold then
    needs useful findings above it, which show that confidence is what parts them from the noise.
    """
    by_rule: dict[str, list[tuple[Case, bool]]] = {}
    for case, rating in firmly_rated(cases):
        by_rule.setdefault(case.rule_id, []).append((case, rating.useful))
    thresholds = {}
    for rule, rated in by_rule.items():
        threshold = suppress_below(case for case, _ in rated)
        down = [(case.id, case.origin) for case, useful in rated if not useful and case.confidence < threshold]
        is_proven = len(down) >= MIN_VOTED_DOWN_IN_REVIEWS and count_pulls(down) >= MIN_PULLS_IN_REVIEWS
        useful_above = sum(useful and case.confidence >= threshold for case, useful in rated)
        if is_proven and (useful_above >= MIN_RATED or not lessons_written):
            thresholds[rule] = threshold
    return thresholds


def why_below(thresholds: Mapping[str, float], rule_id: str, confidence: float) -> str | None:
    """Says why a finding falls to its rule's threshold, if it does."""
    if is_security(rule_id) or confidence >= (threshold := thresholds.get(rule_id, 0)):
        return None
    return (
        f"Its confidence of {confidence:g} is below {threshold:g}, "
        f"the threshold that this team's votes have set for {rule_id}."
    )


def wilson(hits: float, total: float, z: float = Z_95) -> tuple[float, float]:
    """Returns the Wilson score interval of `hits` in `total`. With nothing counted, anything is possible."""
    if total <= 0:
        return 0, 1
    centre = hits + z * z / 2
    spread = z * math.sqrt(max(0, hits * (total - hits) / total) + z * z / 4)
    return max(0, (centre - spread) / (total + z * z)), min(1, (centre + spread) / (total + z * z))


def is_security(rule_id: str) -> bool:
    """Whether a rule is about security: ours, or another tool's such as `security/detect-eval`."""
    return Category.SECURITY in words(rule_id)


def is_security_scanner(tool: str) -> bool:
    """Whether it reports nothing but security, and so need not tag its rules."""
    return _SECURITY_TOOL.search(tool) is not None


def _noisiest_low_end(rated: list[_WeightedRating]) -> list[_WeightedRating]:
    """Returns the findings up to the confidence at which silencing more would cost more than it saves."""
    gain, best, cut = 0.0, 0.0, -1.0
    for confidence, group in groupby(sorted(rated), key=lambda each: each.confidence):
        gain += sum(each.weight * (-MIN_NOISE_SHARE if each.useful else 1 - MIN_NOISE_SHARE) for each in group)
        if gain > best:
            best, cut = gain, confidence
    return [each for each in rated if each.confidence <= cut]


def _separates(rated: list[_WeightedRating]) -> bool:
    means = []
    for useful in (True, False):
        side = [each for each in rated if each.useful is useful]
        if not (weight := sum(each.weight for each in side)):
            return False
        means.append(sum(each.weight * each.confidence for each in side) / weight)
    return means[0] - means[1] >= MIN_SEPARATION
