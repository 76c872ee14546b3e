"""Links into one repository, and other people's text made safe to post there."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.domain.finding import Finding, Side
from bot.github import markdown
from bot.policy.places import EXEMPLARS_PATH

MAX_URL_CHARACTERS = 6000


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
        """What to paste there."""
        return entry if self.existing else f"exemplars:\n{entry}"

    def editor(self, repository_url: str, entry: str) -> str:
        """Returns the address of GitHub's editor, which can be filled in only for a new file."""
        if self.existing:
            return f"{repository_url}/edit/{quote(self.branch)}/{quote(self.path)}"
        new, text = f"{repository_url}/new/{quote(self.branch)}?filename={quote(self.path)}", self.text(entry)
        filled = f"{new}&value={quote(text, safe='')}"
        # In an address, nothing is redacted.
        return filled if len(filled) < MAX_URL_CHARACTERS and markdown.survives_posting(text) else new


@dataclass(frozen=True)
class Links:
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
        """An earlier finding. Its address may be uploaded, or predate a rename, so only its end is used."""
        thread = re.search(r"/pull/\d+#[\w-]+\Z", url, re.ASCII)
        shown = self.inline(title, 150)
        return f"[{shown}]({self.repository}{thread[0]})" if thread and self.repository else shown

    def commit(self, sha: str) -> str:
        return f"[`{sha[:7]}`]({self.repository}/commit/{sha})"
