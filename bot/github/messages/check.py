"""The check's title and summary: where a pull request stands."""

from collections.abc import Sequence
from dataclasses import replace

from bot.domain.finding import Finding, Stage
from bot.domain.gates import Gates
from bot.domain.phrases import count, dollars
from bot.domain.report import Backtest, PolicyProblem, RuleReplay
from bot.github import markdown
from bot.github.checks import CheckOutcome
from bot.github.messages.details import details, stale_organisation
from bot.github.messages.finding import BADGES, folded_count, folded_in_check, one_line, who_dismissed
from bot.github.messages.formatting import Links, bullets, byte_size, finding_count, paragraphs
from bot.github.messages.review import review_brief
from bot.lifecycle.conclusion import Conclusion, PullStatus, SameHeadPull, SkipReason, conclude_commit
from bot.lifecycle.tracking import FindingStatus, TrackedFinding

MAX_BYTES = 65_000
_LISTED = (FindingStatus.OPEN, FindingStatus.FIXED, FindingStatus.DISMISSED, FindingStatus.WITHDRAWN)
_SKIPS = {
    SkipReason.DRAFT: (
        "Not reviewed: draft",
        "The review starts when this is marked ready. `drafts: true` reviews drafts.",
    ),
    SkipReason.AUTHOR: ("Not reviewed: skipped author", "The author is among the policy's `skip_authors`."),
    SkipReason.BASE_BRANCH: (
        "Not reviewed: skipped base branch",
        "Its base is among the policy's `skip_base_branches`.",
    ),
    SkipReason.LABEL: (
        "Not reviewed: skipped label",
        "It has one of the policy's `skip_labels`. Remove that for a review.",
    ),
    SkipReason.PAUSED: (
        "Not reviewed: paused",
        "{who} paused the reviews of this pull request. `/keeneye resume` starts them.",
    ),
    SkipReason.SUPERSEDED: ("Superseded", "A newer review took this one's place before it was finished."),
    SkipReason.CLOSED: ("Not reviewed: closed", "The pull request was closed before this review was finished."),
}
MERGE_QUEUE = CheckOutcome(
    Conclusion.SKIPPED,
    "Reviewed before the queue",
    "Each pull request in this group had its own check before it was queued.",
)
_BLOCKERS = {
    None: ("waiting for", "has the same head commit, and its review has not finished"),
    Conclusion.FAILURE: ("blocked by", "has the same head commit, and its gate is closed"),
    Conclusion.ACTION_REQUIRED: ("blocked by", "has the same head commit, and has not been reviewed in full"),
}


def outcome(status: PullStatus, same_head: Sequence[SameHeadPull], paused_by: str | None, links: Links) -> CheckOutcome:
    """Returns the check's conclusion, title, summary and details."""
    if status.skipped and status.skipped.cancels:
        return CheckOutcome(status.conclusion, *_SKIPS[status.skipped])
    report, (conclusion, other) = status.report, conclude_commit(status, same_head)
    blocker = other if not conclusion.passes else None
    summary = paragraphs(
        review_brief(report, links),
        _skipped(status, status.skipped, paused_by) if status.skipped else _verdict(status, links),
        f"I was asked to look hardest at this: {links.inline(report.focus, 500)}" if report.focus else "",
        _gate(status, links),
        _blocked_by(blocker, links) if blocker else "",
        _policy_notice(report.policy.changed),
        stale_organisation(report.policy),
        _incomplete(status, links),
        _problems("This pull request breaks a policy file", report.policy.broken, links),
        _backtest(report.backtest, links) if report.backtest else "",
        *(_findings(status, wanted, links) for wanted in _LISTED),
        _problems("Problems in the policy files on the default branch", report.policy.problems, links, linked=False),
        _problems("Policy that has no effect", report.policy.warnings, links, linked=False),
    )
    summary = paragraphs(summary, folded_in_check(status.posting.folded, links, MAX_BYTES - byte_size(summary)))
    text = "" if status.skipped else details(report, links)
    return CheckOutcome(conclusion, _title(status, blocker), *(markdown.clip(it, MAX_BYTES) for it in (summary, text)))


def _title(status: PullStatus, blocker: SameHeadPull | None) -> str:
    report, posting, suppressed = status.report, status.posting, len(status.seriously_suppressed)
    parts = [
        _SKIPS[status.skipped][0] if status.skipped else "",
        "review incomplete" if not status.complete else "",
        "policy file broken" if report.policy.broken else "",
        finding_count(posting.in_full) if posting.in_full else "",
        folded_count(posting.folded) if posting.folded else "",
        f"{count(suppressed, 'serious finding')} suppressed" if suppressed else "",
        "gate overridden" if status.overridden and report.gates.anywhere and not status.gating else "",
        "nothing to review" if status.nothing_reviewable and not status.skipped else "",
    ]
    own = "; ".join(filter(None, parts)) or ("no open findings" if status.findings else "no findings")
    title = f"{_BLOCKERS[blocker.conclusion][0]} pull request {blocker.number}; {own}" if blocker else own
    return title[0].upper() + title[1:]


def _skipped(status: PullStatus, why: SkipReason, paused_by: str | None) -> str:
    reason = _SKIPS[why][1].format(who=markdown.code(paused_by) if paused_by else "Someone")
    if status.conclusion is not Conclusion.ACTION_REQUIRED or why in (SkipReason.AUTHOR, SkipReason.BASE_BRANCH):
        return reason
    return f"{reason} Under a gate, a commit that was not reviewed cannot pass. `/keeneye review` reviews this one now."


def _blocked_by(other: SameHeadPull, links: Links) -> str:
    named = f"[Pull request {other.number}]({links.repository}/pull/{other.number})"
    return f"**{named} {_BLOCKERS[other.conclusion][1]}.** A commit gets the worst of their results."


def _verdict(status: PullStatus, links: Links) -> str:
    report, commit = status.report, links.commit(links.head)
    if status.nothing_reviewable:
        why = "every changed file is of a kind that is skipped" if report.coverage.skipped else "it changes no files"
        return f"There is nothing to review in {commit}: {why}."
    if not status.complete:
        return f"**I could not finish reviewing {commit}, so do not take this for a clean result.**"
    read = f"I reviewed {count(len(report.coverage.reviewed), 'file')} at {commit}"
    return f"{read}." if status.findings else f"{read} and found nothing to report."


def _gate(status: PullStatus, links: Links) -> str:
    gates, override = status.report.gates, status.override
    if status.gating:
        return (
            f"**The gate is closed** by {count(len(status.gating), 'finding')} at or above "
            f"{_levels(status.gating, gates)}. "
            f"{'The override was given before I reported that. ' if override else ''}"
            "Push a fix to open it. If I am wrong, reply to the finding with `/keeneye wrong <reason>`, or comment "
            "`/keeneye override <reason>`; both need write access. A 👎 does it too, but not the author's own. So does "
            "resolving the thread, if the author has replied why or someone else resolves it."
        )
    if gates.anywhere and override and status.overridden:
        return f"{markdown.code(override.login)} opened the gate for this commit: {links.inline(override.reason)}"
    if status.posting.in_full and status.complete and not status.skipped:
        if levels := _levels(status.posting.in_full, gates):
            return f"Nothing reaches {levels}."
        return f"No gate is set{' for these files' * gates.anywhere}, so this does not block the merge."
    return ""


def _levels(findings: Sequence[Finding], gates: Gates) -> str:
    """Names the gates of the findings' files, each with a file if `overrides` set it."""
    files = {level: finding.file for finding in reversed(findings) if (level := gates.fail_on(finding.file))}
    return " or ".join(
        f"`fail_on: {level}`" + f", which `overrides` sets for {markdown.code(file)}" * (level != gates.default_fail_on)
        for level, file in sorted(files.items(), key=lambda pair: pair[0].rank)
    )


def _incomplete(status: PullStatus, links: Links) -> str:
    report = status.report
    if status.complete:
        return ""
    unread = [f"{markdown.code(file.file)}: {links.inline(file.reason)}" for file in report.coverage.unread]
    doubted = [one_line(finding, links) for finding in status.in_doubt]
    return paragraphs(
        *(links.inline(failure, 800) for failure in report.failures),
        _next_step(status),
        _after_refusal(status) if report.declined else "",
        paragraphs("### Not read", bullets(unread)) if unread else "",
        paragraphs("### To be checked again, since their code has changed", bullets(doubted)) if doubted else "",
    )


def _next_step(status: PullStatus) -> str:
    report = status.report
    if status.resume_at:
        return f"I will go on by myself at {status.resume_at:%H:%M} UTC on {status.resume_at:%Y-%m-%d}."
    if status.halted:
        return "Whoever runs Keeneye has to mend that. I will go on by myself once the model answers again."
    if len(report.failures) > bool(report.declined) or status.in_doubt:
        return "To try again, re-run this check or comment `/keeneye review`."
    return "A file that should never be reviewed can be listed under `ignore` in `.github/keeneye.yaml`."


def _after_refusal(status: PullStatus) -> str:
    advice = "The model would decline the same code again, so a person has to read that."
    if status.has_gate and not status.overridden:
        return f"{advice} Then someone with write access can open the gate with `/keeneye override <reason>`."
    return advice


def _findings(status: PullStatus, wanted: FindingStatus, links: Links) -> str:
    folded = {finding.id for finding in status.posting.folded}
    # The fix of one that never had a comment is no news to anyone.
    shown = [it for it in status.findings if it.status is wanted and (it.url or wanted is not FindingStatus.FIXED)]
    budget = 36_000 if wanted is FindingStatus.OPEN else 6000
    lines = [_finding(tracked, links) for tracked in shown if tracked.finding.id not in folded]
    return paragraphs(f"### {wanted.capitalize()}", bullets(lines, budget)) if lines else ""


def _finding(tracked: TrackedFinding, links: Links) -> str:
    finding = tracked.finding
    place = markdown.code(f"{finding.file}:{finding.line}")
    line = f"{BADGES[finding.severity]}: {links.inline(finding.title)} · "
    line += f"[{place}]({tracked.url})" if tracked.url else links.place(finding)
    if tracked.fixed_in:
        return f"{line} · fixed in {links.commit(tracked.fixed_in)}"
    line += f" · `{finding.id}`"
    if tracked.status is FindingStatus.WITHDRAWN:
        return line
    if tracked.dismissal:
        return f"{line} · {who_dismissed(tracked.dismissal, links)}"
    if finding.history and finding.history[-1].stage is Stage.RECHECK:
        return f"{line}\n  {links.inline(finding.history[-1].note, 500)}"
    return line if tracked.url else f"{line}\n  {links.inline(finding.message, 500)}"


def _backtest(result: Backtest, links: Links) -> str:
    turned = [
        f"{effect}, voted {'**up**' if finding.useful else 'down'}: {links.titled(finding.title, finding.url)}"
        for effect, findings in (("Silenced", result.silenced), ("Brought back", result.restored))
        for finding in sorted(findings, key=lambda finding: not finding.useful)
    ]
    cost = f"<sub>The small model's estimate, not a review. It cost {dollars(result.dollars, 3)}.</sub>"
    return paragraphs(
        "### Back-test of the exemplars",
        *result.left_out,
        f"{result.headline} {links.inline(result.problem or '', 600)}".strip(),
        bullets(turned),
        _rule_replay(result.rules, links) if result.rules else "",
        cost if result.dollars else "",
    )


def _rule_replay(replay: RuleReplay, links: Links) -> str:
    lines = []
    for pull in replay.pulls:
        name = f"{links.commit(pull.commit)} {links.inline(pull.title, 100)}"
        there = replace(links, head=pull.commit, merge_base=None)
        lines += [
            f"{name}: {BADGES[each.severity]}: {links.inline(each.title, 150)} · {there.place(each)}"
            for each in pull.raised
        ] or [f"{name}: not replayed. {pull.problem}" if pull.problem else f"{name}: nothing"]
    return paragraphs(f"{replay.headline} {links.inline(replay.problem or '', 600)}".strip(), bullets(lines, 6000))


def _policy_notice(changed: Sequence[str]) -> str:
    if not changed:
        return ""
    names = ", ".join(map(markdown.code, changed[:10]))
    return f"This review followed the default branch's policy. The changes to {names} take effect after the merge."


def _problems(title: str, problems: Sequence[PolicyProblem], links: Links, linked: bool = True) -> str:
    lines = [
        f"{links.line(p.file, p.line) if linked else markdown.code(f'{p.file}:{p.line}')}: "
        f"{links.inline(f'{p.cause} {p.fix}', 600)}"
        for p in problems
    ]
    return paragraphs(f"### {title}", bullets(lines, 6000)) if lines else ""
