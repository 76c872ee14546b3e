"""Small pieces that several messages use."""

from collections import Counter
from collections.abc import Iterable, Sequence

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


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def folded(label: str, *parts: str | None) -> str:
    content = paragraphs(*parts)
    return f"<details>\n<summary>{label}</summary>\n\n{content}\n\n</details>" if content else ""


def bullets(items: Sequence[str], budget: int = 8000) -> str:
    """As many as fit in `budget` bytes, and a count of the rest."""
    shown = fitting([f"- {item}" for item in items], budget)
    return "\n".join([*shown, f"- and {len(items) - len(shown):,} more"] if len(shown) < len(items) else shown)


def fitting(items: Sequence[str], budget: int) -> Sequence[str]:
    for index, item in enumerate(items):
        budget -= len(item.encode(errors="replace")) + 2
        if budget < 0:
            return items[:index]
    return items
