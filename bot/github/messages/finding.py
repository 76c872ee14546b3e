"""How a finding is shown: as a comment, as a line, or in the collapsed list of those below `comment_on`."""

import re
from collections.abc import Sequence

from bot.domain.finding import Finding, Severity
from bot.domain.phrases import tally
from bot.github import markdown
from bot.github.markdown.escaping import break_after
from bot.github.markers import marker
from bot.github.messages.formatting import Links, bullets, byte_size, collapsible, fitting, paragraphs
from bot.lifecycle.decisions import Dismissal
from bot.lifecycle.tracking import FindingStatus, TrackedFinding
from bot.llm.prompts import render

MAX_SUGGESTION_CHARS = 8000
_MENTION = re.compile(r"@(?=\w)")
_DISMISSALS = {
    "noise": "gave it a 👎",
    "wrong": "marked it wrong",
    "dismiss": "dismissed it",
    "resolve": "resolved its thread",
}
BADGES = {
    Severity.CRITICAL: "🔴 Critical",
    Severity.MAJOR: "🟠 Major",
    Severity.MINOR: "🟡 Minor",
    Severity.SUGGESTION: "🔵 Suggestion",
}

FRAME_BYTES = 500  # for all but the items: the label, the footer, and the count of what was cut
MAX_MESSAGE_CHARS = 800
_HOW_TO_CLOSE = "To close one, comment `/keeneye dismiss <id>`, or `/keeneye wrong <id>` if it is mistaken."


def comment(tracked: TrackedFinding, links: Links, one_click: bool = False) -> str:
    """Returns a finding's inline comment, as it should read in its present state."""
    finding, title = tracked.finding, links.inline(tracked.finding.title)
    what_it_was = collapsible("What it was", links.prose(finding.message), _scenario(finding, links))
    if tracked.fixed_in:
        parts = [f"✅ **Fixed in {links.commit(tracked.fixed_in)}:** {title}", what_it_was]
    elif tracked.status is FindingStatus.WITHDRAWN:
        parts = [
            f"⚪ **Withdrawn, {finding.severity}:** {title}",
            "I was wrong, for the reason in my reply below.",
            what_it_was,
            "<sub>If it is real after all, reply with `/keeneye reopen`.</sub>",
        ]
    elif tracked.dismissal:
        unresolve = "unresolve the thread, or " if tracked.dismissal.how == "resolve" else ""
        parts = [
            f"⚪ **Dismissed, {finding.severity}:** {title}",
            who_dismissed(tracked.dismissal, links),
            what_it_was,
            f"<sub>To take that back, {unresolve}reply with `/keeneye reopen`.</sub>",
        ]
    else:
        parts = [
            headline(finding, links),
            explanation(finding, links, one_click),
            _agent_prompt(finding),
            "<sub>Useful? React with 👍 or 👎. To ask about it or to disagree, just reply.</sub>",
        ]
    return paragraphs(*parts, marker("finding", finding.id, [tracked], links.secrets))


def decision_note(tracked: TrackedFinding, links: Links) -> str:
    """Returns the conversation's note on a dismissed or reopened finding that has no comment to rewrite."""
    decision = who_dismissed(tracked.dismissal, links) if tracked.dismissal else "It is open again."
    return paragraphs(
        one_line(tracked.finding, links), decision, marker("note", tracked.finding.id, [tracked], links.secrets)
    )


def who_dismissed(dismissal: Dismissal, links: Links) -> str:
    reason = f": {links.inline(dismissal.reason)}" if dismissal.reason else "."
    return f"{markdown.code(dismissal.login)} {_DISMISSALS[dismissal.how]}{reason}"


def severity_raised(finding: Finding, links: Links) -> str:
    return paragraphs(
        f"This is worse in {links.commit(links.head)}.", headline(finding, links), explanation(finding, links)
    )


def headline(finding: Finding, links: Links) -> str:
    return f"**{BADGES[finding.severity]}: {links.inline(finding.title)}**"


def one_line(finding: Finding, links: Links) -> str:
    """Returns a finding as a list item, with the id by which commands name one that has no thread."""
    return f"{BADGES[finding.severity]}: {links.inline(finding.title)} · {links.place(finding)} · `{finding.id}`"


def explanation(finding: Finding, links: Links, one_click: bool = False) -> str:
    return paragraphs(
        links.prose(finding.message),
        _scenario(finding, links),
        f"Follows this repository's rule {markdown.code(finding.exemplar[:200])}." if finding.exemplar else "",
        _suggestion(finding.suggestion, one_click),
        collapsible(
            "How I traced it",
            links.prose(finding.evidence.code_path_traced),
            *(f"*{s.stage.label}:* {links.inline(s.note, 600)}" for s in finding.history if s.stage.verifies),
            f"Category `{finding.category}`, confidence {finding.confidence:.0%}.",
        ),
    )


def folded_count(findings: Sequence[Finding]) -> str:
    """Counts folded findings, as in "2 minor, 9 suggestions folded"."""
    return f"{tally(findings)} folded"


def folded_in_review(findings: Sequence[Finding], links: Links, budget: int) -> str:
    """Lists folded findings with only a line each, since a review is also sent as mail, where nothing collapses."""
    lines = [one_line(finding, links) for finding in findings]
    return _collapsed(findings, lines, f"The check has their explanations. {_HOW_TO_CLOSE}", budget)


def folded_in_check(findings: Sequence[Finding], links: Links, budget: int) -> str:
    """Lists folded findings with as many of their messages as fit. Each gets its line before any gets its message."""
    lines = [one_line(finding, links) for finding in findings]
    room = budget - FRAME_BYTES - sum(byte_size(f"- {line}") for line in lines)
    messages = fitting([f"\n  {links.inline(finding.message, MAX_MESSAGE_CHARS)}" for finding in findings], room)
    explained = [line + message for line, message in zip(lines, messages, strict=False)]
    bare = lines[len(explained) :]
    cut = f"There was no room to explain {len(bare):,} of them. " if bare else ""
    return _collapsed(findings, explained + bare, cut + _HOW_TO_CLOSE, budget)


def _agent_prompt(finding: Finding) -> str:
    """Returns a collapsed prompt that asks a coding agent for the fix.

    Mentions are broken, since bots read theirs from a comment's source, where a fence means nothing.
    """
    prompt = break_after(_MENTION, render("coding-agent", finding=finding))
    return collapsible("Prompt for a coding agent", markdown.fenced(prompt, "text"))


def _scenario(finding: Finding, links: Links) -> str:
    scenario = finding.evidence.failure_scenario
    return f"**When:** {links.inline(scenario, 1500)}" if scenario else ""


def _suggestion(code: str | None, one_click: bool) -> str:
    if not code or len(code) > MAX_SUGGESTION_CHARS:
        return ""
    if one_click and markdown.survives_posting(code):
        return markdown.fenced(code, "suggestion")
    return paragraphs("A possible fix:", markdown.fenced(code))


def _collapsed(findings: Sequence[Finding], items: Sequence[str], footer: str, budget: int) -> str:
    if not findings:
        return ""
    return collapsible(folded_count(findings), bullets(items, budget - FRAME_BYTES), f"<sub>{footer}</sub>")
