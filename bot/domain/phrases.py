"""Counting in words, for the terminal and for GitHub alike."""

from collections import Counter
from collections.abc import Iterable

from bot.domain.finding import Finding, Severity


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(findings: Iterable[Finding]) -> str:
    """Such as "1 critical, 2 minor"."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(
        count(counts[level], level) if level is Severity.SUGGESTION else f"{counts[level]} {level}"
        for level in Severity
        if counts[level]
    )


def dollars(amount: float) -> str:
    return f"${amount:.3f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
