"""The body of a review."""

from collections.abc import Container, Sequence

from bot.domain.finding import Finding
from bot.github.messages.finding import BADGES, explanation, headline
from bot.github.messages.links import Links
from bot.github.messages.phrases import bullets, fitting, headcount, paragraphs

# Together well below GitHub's 65,536.
BYTES_IN_FULL, BYTES_AS_LIST = 36_000, 24_000


def review_body(post_id: str, findings: Sequence[Finding], inline: Container[str], links: Links) -> str:
    rest = [finding for finding in findings if finding.id not in inline]
    in_full = fitting([_in_full(finding, links) for finding in rest], BYTES_IN_FULL)
    listed = [f"{BADGES[f.severity]}: {links.inline(f.title)} ({links.place(f)})" for f in rest[len(in_full) :]]
    return paragraphs(
        f"I reviewed {links.commit(links.head)} and have {headcount(findings)}.",
        _why_here(len(rest), len(findings)),
        *in_full,
        paragraphs("---", bullets(listed, BYTES_AS_LIST)) if listed else "",
        review_marker(post_id),
    )


def review_marker(post_id: str) -> str:
    return f"<!-- keeneye:review {post_id} -->"


def _why_here(here: int, total: int) -> str:
    if here in (0, total):
        return ""
    return f"{'One' if here == 1 else here} did not fit on the diff, and follow{'s' if here == 1 else ''} here."


def _in_full(finding: Finding, links: Links) -> str:
    heading = f"{headline(finding, links)}\n{links.place(finding)}"
    closing = f"<sub>Mistaken? Comment `/keeneye wrong {finding.id}`.</sub>"
    return paragraphs("---", heading, explanation(finding, links), closing)
