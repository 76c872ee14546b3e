"""The comment that holds one finding."""

import re

from bot.domain.finding import Finding, Severity, Stage
from bot.github import markdown
from bot.github.markdown.literal import break_after
from bot.github.messages.links import Links
from bot.github.messages.phrases import folded, paragraphs
from bot.github.records import marker
from bot.lifecycle.decisions import Dismissal
from bot.lifecycle.threads import Status, Thread
from bot.llm.prompts import render

LONGEST_SUGGESTION = 8000
CHECKS = {Stage.META_REVIEW: "Cross-check", Stage.SECOND_LOOK: "Second look"}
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


def comment(thread: Thread, links: Links, one_click: bool = False) -> str:
    finding, title = thread.finding, links.inline(thread.finding.title)
    what_it_was = folded("What it was", links.prose(finding.message), _scenario(finding, links))
    if thread.fixed_in:
        parts = [f"✅ **Fixed in {links.commit(thread.fixed_in)}:** {title}", what_it_was]
    elif thread.status is Status.WITHDRAWN:
        parts = [
            f"⚪ **Withdrawn, {finding.severity}:** {title}",
            "I was wrong, for the reason in my reply below.",
            what_it_was,
            "<sub>If it is real after all, reply with `/keeneye reopen`.</sub>",
        ]
    elif thread.dismissal:
        unresolve = "unresolve the thread, or " if thread.dismissal.how == "resolve" else ""
        parts = [
            f"⚪ **Dismissed, {finding.severity}:** {title}",
            who_dismissed(thread.dismissal, links),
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
    return paragraphs(*parts, marker("finding", finding.id, [thread], links.secrets))


def decision_note(thread: Thread, links: Links) -> str:
    """For the conversation, about a finding that has no comment to rewrite."""
    decision = who_dismissed(thread.dismissal, links) if thread.dismissal else "It is open again."
    return paragraphs(
        one_line(thread.finding, links), decision, marker("note", thread.finding.id, [thread], links.secrets)
    )


def who_dismissed(dismissal: Dismissal, links: Links) -> str:
    reason = f": {links.inline(dismissal.reason)}" if dismissal.reason else "."
    return f"{markdown.code(dismissal.login)} {_DISMISSALS[dismissal.how]}{reason}"


def raised(finding: Finding, links: Links) -> str:
    return paragraphs(
        f"This is worse in {links.commit(links.head)}.", headline(finding, links), explanation(finding, links)
    )


def headline(finding: Finding, links: Links) -> str:
    return f"**{BADGES[finding.severity]}: {links.inline(finding.title)}**"


def one_line(finding: Finding, links: Links) -> str:
    """For a list. It has the id, by which commands name a finding that has no thread."""
    return f"{BADGES[finding.severity]}: {links.inline(finding.title)} · {links.place(finding)} · `{finding.id}`"


def explanation(finding: Finding, links: Links, one_click: bool = False) -> str:
    return paragraphs(
        links.prose(finding.message),
        _scenario(finding, links),
        f"Follows this repository's rule {markdown.code(finding.exemplar[:200])}." if finding.exemplar else "",
        _suggestion(finding.suggestion, one_click),
        folded(
            "How I traced it",
            links.prose(finding.evidence.code_path_traced),
            *(f"*{CHECKS[s.stage]}:* {links.inline(s.note, 600)}" for s in finding.history if s.stage in CHECKS),
            f"Category `{finding.category}`, confidence {finding.confidence:.0%}.",
        ),
    )


def _agent_prompt(finding: Finding) -> str:
    """Mentions are broken, since bots read theirs from a comment's source, where a fence means nothing."""
    prompt = break_after(_MENTION, render("coding-agent", finding=finding))
    return folded("Prompt for a coding agent", markdown.fenced(prompt, "text"))


def _scenario(finding: Finding, links: Links) -> str:
    scenario = finding.evidence.failure_scenario
    return f"**When:** {links.inline(scenario, 1500)}" if scenario else ""


def _suggestion(code: str | None, one_click: bool) -> str:
    if not code or len(code) > LONGEST_SUGGESTION:
        return ""
    if one_click and markdown.survives_posting(code):
        return markdown.fenced(code, "suggestion")
    return paragraphs("A possible fix:", markdown.fenced(code))
