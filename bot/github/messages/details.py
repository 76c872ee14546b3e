"""The check's details: how the review got to its result."""

from bot.domain.ci import CiBoundary
from bot.domain.phrases import count, dollars
from bot.domain.report import KnowledgeStatus, PolicyStatus, Report, SettingSource, Usage
from bot.github.markdown import code
from bot.github.messages.formatting import Links, bullets, paragraphs


def details(report: Report, links: Links) -> str:
    unfinished = [
        f"The {check.stage} left {count(check.unchecked, 'finding')} unchecked. "
        f"{links.inline(check.problem or '', 600)}"
        for check in report.verification
        if check.unchecked
    ]
    suppressed = [
        f"{links.inline(f.title)} ({f.severity}, {code(f'{f.file}:{f.line}')}). "
        f"*{f.stage}:* {links.inline(f.reason or '', 500)}"
        + "".join(f"\n  - {links.titled(case.title, case.url)}" for case in f.precedents[:5] if case.url)
        for f in report.suppressed
    ]
    skipped = [f"{code(file.file)}: {links.inline(file.reason)}" for file in report.coverage.skipped if not file.unread]
    unused = [
        f"{code(f'{note.file}:{note.line}')}: {links.inline(f'{note.cause} {note.fix}', 600)}"
        for note in report.policy.unused_guidance
    ]
    crossed = [f"{code(flag.file)}: {links.inline(flag.message)}" for flag in report.structural if flag.introduced]
    return paragraphs(
        _section("Checks that did not finish", unfinished),
        _section("Structural analysis", crossed),
        _section("Suppressed", suppressed, budget=20_000),
        _section("Skipped files", skipped),
        _section("Guidance that was left out", unused, budget=4000),
        _boundary(report.ci, len(report.coverage.reviewed)),
        _knowledge(report.knowledge),
        _settings(report.policy),
        _cost(report.usage),
    )


def stale_organisation(policy: PolicyStatus) -> str:
    if not (policy.organisation and policy.organisation.stale):
        return ""
    return f"I could not read {code(policy.organisation.name)}, so its last good policy holds."


def _settings(policy: PolicyStatus) -> str:
    organisation = policy.organisation
    if not (organisation or policy.settings):
        return ""
    name = code(organisation.name) if organisation else ""
    origins = {SettingSource.ORGANISATION: f"from {name}", SettingSource.ENFORCED: f"enforced by {name}"}
    lines = [
        f"{code(each.name if each.value is None else f'{each.name}: {each.value}'[:500])}, "
        + origins.get(each.source, "from this repository")
        for each in policy.settings
    ]
    followed = withheld = ""
    if organisation:
        followed = f"This review followed the organisation's policy in {name}"
        followed += f" at {code(organisation.commit[:7])}." if organisation.commit else "."
    if organisation and organisation.withheld:
        withheld = (
            "That is private and this repository is public, so its exemplars, knowledge and guidance were left out. "
            "`share_with_public: true` there allows them."
        )
    rest = "Every other setting has its default." if lines else "Every setting has its default."
    return paragraphs("### Settings", f"{followed} {withheld}".strip(), bullets(lines, 6000) if lines else "", rest)


def _section(title: str, items: list[str], budget: int = 8000) -> str:
    return paragraphs(f"### {title}", bullets(items, budget)) if items else ""


def _boundary(boundary: CiBoundary, reviewed: int) -> str:
    covers = [
        f"{cover.concern}: {code(cover.tool)} in {code(cover.check)} ({cover.state}), on "
        + (", ".join(map(code, cover.files)) if len(cover.files) <= 3 else count(len(cover.files), "file"))
        for cover in boundary.covers
    ]
    if not covers and reviewed:
        return "### CI boundary\n\nNo CI check is known to cover these files, so nothing was left to CI."
    return _section("CI boundary", covers)


def _knowledge(knowledge: KnowledgeStatus) -> str:
    said = {
        "retrieved": f"The model was shown {', '.join(code(entry.id) for entry in knowledge.entries)}.",
        "empty": "No entry matched this change.",
        "failed": "Retrieval failed, so the review ran without it.",
    }.get(knowledge.status)
    return paragraphs("### Knowledge", said) if said else ""


def _cost(usage: Usage) -> str:
    if not usage.calls:
        return "### Cost\n\nNothing was spent on the model."
    tokens = usage.tokens
    return (
        f"### Cost\n\n{dollars(usage.dollars, 3)} for {count(usage.calls, 'model call')} in {usage.seconds:.0f} s: "
        f"{tokens.prompt:,} tokens in ({tokens.cache_read:,} from the cache) and {tokens.output:,} out."
    )
