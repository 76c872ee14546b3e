"""The brief for a human reviewer, which opens the check and the review."""

from bot.domain.report import Report
from bot.github.messages.links import Links
from bot.github.messages.phrases import bullets, paragraphs

_PARTIAL = "<sub>The review is incomplete, so this covers only a part of the change.</sub>"


def brief(report: Report, links: Links) -> str:
    """The model's words each follow a label of ours, so that they cannot pass for the verdict."""
    departures = [links.inline(departure, 400) for departure in report.departures]
    files = [f"{links.diff(each.file)}: {links.inline(each.reason)}" for each in report.read_first]
    text = paragraphs(
        f"**What it does:** {links.inline(report.summary, 1000)}" if report.summary else "",
        _listed("Differs from its description", departures),
        _listed("Read first", files),
    )
    return paragraphs(text, _PARTIAL if text and not report.complete else "")


def _listed(label: str, items: list[str]) -> str:
    return paragraphs(f"**{label}:**", bullets(items, 3000)) if items else ""
