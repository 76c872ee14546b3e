"""The body of a review, and the brief for a human reviewer that opens both it and the check."""

from collections.abc import Sequence

from bot.domain.finding import Finding
from bot.domain.gates import Gates
from bot.domain.report import Report
from bot.github.markers import marker
from bot.github.messages.finding import explanation, folded_in_review, headline, one_line
from bot.github.messages.formatting import Links, bullets, byte_size, finding_count, fitting, paragraphs
from bot.lifecycle.tracking import TrackedFinding

MAX_BYTES = 64_000  # GitHub takes 65,536
BYTES_IN_FULL, BYTES_AS_LIST = 48_000, 14_000

_PARTIAL = "<sub>The review is incomplete, so this covers only a part of the change.</sub>"


def first_review_of(findings: Sequence[TrackedFinding], gates: Gates, links: Links) -> Sequence[TrackedFinding]:
    """Returns the findings for the next review: all, unless one that gates might be left without its full text.

    GitHub may refuse every inline comment, so they have to fit in the body. The rest need another review.
    """
    in_full = _fitting_in_full(findings, links)
    return in_full if any(tracked.finding.reaches_gate(gates) for tracked in findings[len(in_full) :]) else findings


def review_body(
    post_id: str,
    brief: str,
    findings: Sequence[TrackedFinding],
    overflow: Sequence[TrackedFinding],
    folded: Sequence[Finding],
    links: Links,
) -> str:
    """Returns a review's body. `overflow` are those of `findings` that have no inline comment.

    The brief gets the room that they leave, and then the folded findings.
    """
    in_full = _fitting_in_full(overflow, links)
    listed = [one_line(tracked.finding, links) for tracked in overflow[len(in_full) :]]
    body = paragraphs(
        f"I reviewed {links.commit(links.head)} and have {finding_count([tracked.finding for tracked in findings])}.",
        _why_here(len(overflow), len(findings)),
        *(_in_full(tracked.finding, links) for tracked in in_full),
        paragraphs("---", bullets(listed, BYTES_AS_LIST)) if listed else "",
    )
    last_line = marker("review", post_id, in_full, links.secrets)
    if byte_size(brief) + byte_size(body) + byte_size(last_line) <= MAX_BYTES:
        body = paragraphs(brief, body)
    return paragraphs(
        body, folded_in_review(folded, links, MAX_BYTES - byte_size(body) - byte_size(last_line)), last_line
    )


def review_brief(report: Report, links: Links) -> str:
    """Returns the brief. The model's words each follow a label of ours, so that they cannot pass for the verdict."""
    departures = [links.inline(departure, 400) for departure in report.departures]
    files = [f"{links.diff(each.file)}: {links.inline(each.reason)}" for each in report.read_first]
    text = paragraphs(
        f"**What it does:** {links.inline(report.summary, 1000)}" if report.summary else "",
        _listed("Differs from its description", departures),
        _listed("Read first", files),
    )
    return paragraphs(text, _PARTIAL if text and not report.complete else "")


def _fitting_in_full(findings: Sequence[TrackedFinding], links: Links) -> Sequence[TrackedFinding]:
    texts = [_in_full(each.finding, links) + marker("review", "", [each], links.secrets) for each in findings]
    return findings[: max(1, len(fitting(texts, BYTES_IN_FULL)))]


def _why_here(here: int, total: int) -> str:
    if here in (0, total):
        return ""
    return f"{'One' if here == 1 else here} did not fit on the diff, and follow{'s' if here == 1 else ''} here."


def _in_full(finding: Finding, links: Links) -> str:
    heading = f"{headline(finding, links)}\n{links.place(finding)}"
    closing = f"<sub>Mistaken? Comment `/keeneye wrong {finding.id}`.</sub>"
    return paragraphs("---", heading, explanation(finding, links), closing)


def _listed(label: str, items: list[str]) -> str:
    return paragraphs(f"**{label}:**", bullets(items, 3000)) if items else ""
