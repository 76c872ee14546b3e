"""Counting in words, for the terminal and for GitHub alike."""

from collections import Counter
from collections.abc import Iterable

from bot.domain.finding import Finding, Severity


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(findings: Iterable[Finding]) -> str:
    """Counts findings by severity, as in "1 critical, 2 minor"."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(
        count(counts[level], level) if level is Severity.SUGGESTION else f"{counts[level]} {level}"
        for level in Severity
        if counts[level]
    )


def dollars(amount: float, places: int = 2) -> str:
    """Formats a cost, with three decimal places under ten cents. What was spent never shows as nothing."""
    if 0 < amount < 0.0005:
        return "<$0.001"
    return f"${amount:,.{3 if 0 < amount < 0.1 else places}f}"
