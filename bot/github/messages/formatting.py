"""What messages are built from: paragraphs, lists that fit a size, links into a repository, and sanitised text."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.domain.finding import Finding, Severity, Side
from bot.domain.phrases import count, tally
from bot.github import markdown
from bot.policy.locations import EXEMPLARS_PATH

MAX_URL_CHARS = 6000


def diff_url(pull_url: str, path: str) -> str:
    """Returns a file's place among a pull request's changed files, which a deleted one has too."""
    anchor = hashlib.sha256(path.encode(errors="replace")).hexdigest()
    return f"{pull_url}/files#diff-{anchor}"


@dataclass(frozen=True)
class ExemplarFile:
    """Where a repository's next exemplar goes."""

    branch: str
    existing: str | None
    """The file's path, if there is one already."""

    @property
    def path(self) -> str:
        return self.existing or EXEMPLARS_PATH

    def text(self, entry: str) -> str:
        """Returns what to paste there to add the entry."""
        return entry if self.existing else f"exemplars:\n{entry}"

    def editor(self, repository_url: str, entry: str) -> str:
        """Returns the address of GitHub's editor, which can be filled in only for a new file."""
        if self.existing:
            return f"{repository_url}/edit/{quote(self.branch)}/{quote(self.path)}"
        new, text = f"{repository_url}/new/{quote(self.branch)}?filename={quote(self.path)}", self.text(entry)
        filled = f"{new}&value={quote(text, safe='')}"
        # In an address, nothing is redacted.
        return filled if len(filled) < MAX_URL_CHARS and markdown.survives_posting(text) else new


@dataclass(frozen=True)
class Links:
    """Writes links into one repository at one head, and sanitises text that is posted there."""

    repository: str
    head: str
    merge_base: str | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    pull: int | None = None

    def prose(self, text: str, limit: int = 4000) -> str:
        return markdown.clip(markdown.prose(text, self.repository), limit)

    def inline(self, text: str, limit: int = 300) -> str:
        return markdown.inline(text if len(text) <= limit else f"{text[:limit]}…", self.repository)

    def diff(self, path: str) -> str:
        return f"[{markdown.code(path)}]({diff_url(f'{self.repository}/pull/{self.pull}', path)})"

    def line(self, path: str, number: int, commit: str | None = None) -> str:
        address = f"{self.repository}/blob/{commit or self.head}/{quote(path, errors='surrogateescape')}#L{number}"
        return f"[{markdown.code(f'{path}:{number}')}]({address})"

    def place(self, finding: Finding) -> str:
        if finding.side is Side.HEAD:
            return self.line(finding.file, finding.line)
        if self.merge_base:
            return f"{self.line(finding.file, finding.line, self.merge_base)} (removed)"
        return f"{markdown.code(f'{finding.file}:{finding.line}')} (removed)"

    def titled(self, title: str, url: str) -> str:
        """Links an earlier finding's title.

        Its address may be uploaded, or predate a rename, so only its end is used.
        """
        thread = re.search(r"/pull/\d+#[\w-]+\Z", url, re.ASCII)
        shown = self.inline(title, 150)
        return f"[{shown}]({self.repository}{thread[0]})" if thread and self.repository else shown

    def commit(self, sha: str) -> str:
        return f"[`{sha[:7]}`]({self.repository}/commit/{sha})"


def finding_count(findings: Sequence[Finding]) -> str:
    """Counts findings, as in "1 major finding" or "3 findings: 1 critical, 2 minor"."""
    level, *others = {finding.severity for finding in findings}
    if others:
        return f"{len(findings):,} findings: {tally(findings)}"
    return count(len(findings), level if level is Severity.SUGGESTION else f"{level} finding")


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def collapsible(label: str, *parts: str | None) -> str:
    content = paragraphs(*parts)
    return f"<details>\n<summary>{label}</summary>\n\n{content}\n\n</details>" if content else ""


def bullets(items: Sequence[str], budget: int = 8000) -> str:
    """Lists as many items as fit in `budget` bytes, and counts the rest."""
    shown = fitting([f"- {item}" for item in items], budget)
    return "\n".join([*shown, f"- and {len(items) - len(shown):,} more"] if len(shown) < len(items) else shown)


def fitting(items: Sequence[str], budget: int) -> Sequence[str]:
    for index, item in enumerate(items):
        budget -= byte_size(item)
        if budget < 0:
            return items[:index]
    return items


def byte_size(item: str) -> int:
    """Returns an item's size in bytes, with the line breaks that set it off."""
    return len(item.encode(errors="replace")) + 2
