"""Writes a Report as the Markdown of a GitHub Actions job summary, which also shows what code scanning cannot."""

from bot.cli.formats.text import outcome, verdict_word
from bot.domain.finding import Finding, Side
from bot.domain.report import Report
from bot.github import markdown
from bot.github.messages.details import details
from bot.github.messages.finding import BADGES, explanation, folded_count, headline
from bot.github.messages.formatting import Links, bullets, collapsible, paragraphs
from bot.lifecycle.posting import posting_of

MAX_BYTES = 1_000_000  # GitHub drops a step's summary that is over 1 MiB
_LIST_BYTES = 200_000
_NO_LINKS = Links(repository="", head="")  # a checkout has no address


def to_job_summary(report: Report) -> str:
    """Returns the summary. What is wrong with the review itself comes first, so that no cut can hide it."""
    posting, inline = posting_of(report), _NO_LINKS.inline
    unread = [f"{markdown.code(file.file)}: {inline(file.reason)}" for file in report.coverage.unread]
    policy = [inline(str(problem), 800) for problem in (*report.policy.broken, *report.policy.problems)]
    lesser = [
        f"{BADGES[finding.severity]}: {inline(finding.title)} · {_place(finding)}\n  {inline(finding.message, 800)}"
        for finding in posting.folded
    ]
    page = paragraphs(
        f"## Keeneye: {verdict_word(report)[0].lower()}",
        inline(" ".join(outcome(report)), 2000),
        *(inline(failure, 800) for failure in report.failures),
        paragraphs("### Not read", bullets(unread)) if unread else "",
        paragraphs("### Problems in the policy files", bullets(policy)) if policy else "",
        _NO_LINKS.prose(report.summary),
        *map(_finding, posting.in_full),
        collapsible(folded_count(posting.folded), bullets(lesser, _LIST_BYTES)) if lesser else "",
        collapsible("Details", details(report, _NO_LINKS)),
    )
    return f"{markdown.clip(page, MAX_BYTES)}\n"


def _finding(finding: Finding) -> str:
    return paragraphs(
        "---",
        f"{headline(finding, _NO_LINKS)} · {_place(finding)}",
        markdown.fenced(finding.quote),
        explanation(finding, _NO_LINKS),
    )


def _place(finding: Finding) -> str:
    return markdown.code(f"{finding.file}:{finding.line}") + " (removed)" * (finding.side is Side.BASE)
