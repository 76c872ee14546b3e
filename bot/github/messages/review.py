"""The body of a review."""

from collections.abc import Sequence

from bot.domain.finding import Finding
from bot.domain.gates import Gates
from bot.github.messages.finding import explanation, headline, one_line
from bot.github.messages.folded import folded_in_review
from bot.github.messages.links import Links
from bot.github.messages.phrases import bullets, fitting, headcount, paragraphs, size
from bot.github.records import marker
from bot.lifecycle.threads import Thread

MAX_BYTES = 64_000  # GitHub takes 65,536
BYTES_IN_FULL, BYTES_AS_LIST = 48_000, 14_000


def first_review_of(threads: Sequence[Thread], gates: Gates, links: Links) -> Sequence[Thread]:
    """All of them, unless one that gates might be left without its full text. The rest then need another review.

    GitHub may refuse every inline comment, so they have to fit in the body.
    """
    in_full = _fitting_in_full(threads, links)
    return in_full if any(thread.finding.gates(gates) for thread in threads[len(in_full) :]) else threads


def review_body(
    post_id: str,
    brief: str,
    threads: Sequence[Thread],
    overflow: Sequence[Thread],
    folded: Sequence[Finding],
    links: Links,
) -> str:
    """`overflow` are those of `threads` that have no inline comment.

    The brief gets the room that they leave, and then the folded findings.
    """
    in_full = _fitting_in_full(overflow, links)
    listed = [one_line(thread.finding, links) for thread in overflow[len(in_full) :]]
    body = paragraphs(
        f"I reviewed {links.commit(links.head)} and have {headcount([thread.finding for thread in threads])}.",
        _why_here(len(overflow), len(threads)),
        *(_in_full(thread.finding, links) for thread in in_full),
        paragraphs("---", bullets(listed, BYTES_AS_LIST)) if listed else "",
    )
    last_line = marker("review", post_id, in_full, links.secrets)
    if size(brief) + size(body) + size(last_line) <= MAX_BYTES:
        body = paragraphs(brief, body)
    return paragraphs(body, folded_in_review(folded, links, MAX_BYTES - size(body) - size(last_line)), last_line)


def _fitting_in_full(threads: Sequence[Thread], links: Links) -> Sequence[Thread]:
    texts = [_in_full(each.finding, links) + marker("review", "", [each], links.secrets) for each in threads]
    return threads[: max(1, len(fitting(texts, BYTES_IN_FULL)))]


def _why_here(here: int, total: int) -> str:
    if here in (0, total):
        return ""
    return f"{'One' if here == 1 else here} did not fit on the diff, and follow{'s' if here == 1 else ''} here."


def _in_full(finding: Finding, links: Links) -> str:
    heading = f"{headline(finding, links)}\n{links.place(finding)}"
    closing = f"<sub>Mistaken? Comment `/keeneye wrong {finding.id}`.</sub>"
    return paragraphs("---", heading, explanation(finding, links), closing)
