"""Finds the credentials that a change adds."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from bot.changes.change import Change
from bot.changes.content import is_notebook
from bot.changes.snapshot import Snapshot, decode, read_each, split_lines
from bot.domain.gitignore import matches
from bot.domain.text import decode_text
from bot.structure.paths import FileRole, is_test, role_of
from bot.structure.secrets import find_secrets, mask

MAX_QUOTE_CHARS = 300

_FIXTURE = re.compile(r"(?:^|[/_.-])(?:fixtures?|mocks?|snapshots?|snap|test[_-]?(?:data|suite|support|utils?))[/_.-]")
_PICTURE = re.compile(r'(?<=")[A-Za-z0-9+/]{5000,}+')
_EXAMPLE = re.compile(r"(?:^|[/_.-])(?:examples?|samples?|template|dist|docs?|documentation|demos?)(?:[/.]|$)")


@dataclass(frozen=True)
class AddedCredential:
    path: str
    line: int
    kind: str
    quote: str
    """Its first line, masked."""
    pieces: tuple[str, ...] = field(repr=False)


def added_credentials(change: Change, ignore: Sequence[str]) -> list[AddedCredential]:
    """Returns each place where a change adds a credential. Lock and generated files leak too, and are searched.

    One that the changed files held before was only moved. In an ignored file or a fixture it does not count.
    """

    def counts(path: str) -> bool:
        return not (is_test(path) or _FIXTURE.search(path) or matches(ignore, path))

    files = [file for file in change.files if not file.binary]
    after = [file.path for file in files if file.kind and counts(file.path)]
    found = [each for path, text in _texts(change.head, after) for each in credentials_in(path, text)]
    found += (each for path in filter(is_notebook, after) for each in _in_outputs(change.head, path))
    before = [file.old_path for file in files if file.old_path and counts(file.old_path)] if found else []
    notebooks = ((path, _whole_notebook(change.base, path)) for path in filter(is_notebook, before))
    texts = chain(_texts(change.base, before), notebooks)
    old = {secret.pieces(text) for path, text in texts for secret in find_secrets(text, path)}
    return [each for each in found if each.pieces not in old]


def credentials_in(path: str, text: str) -> Iterator[AddedCredential]:
    """Yields the plausible credentials in a file. In documentation and examples, only a provider's format counts."""
    explains = role_of(path) is FileRole.PROSE or _EXAMPLE.search(path.lower())
    if secrets := [each for each in find_secrets(text, path) if each.plausible and not (each.generic and explains)]:
        breaks, lines = [match.start() for match in re.finditer("\n", text)], split_lines(mask(text, path))
        for secret in secrets:
            index = bisect_right(breaks, secret.spans[0][0])
            yield AddedCredential(path, index + 1, secret.kind, lines[index][:MAX_QUOTE_CHARS], secret.pieces(text))


def _texts(snapshot: Snapshot, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((path, decode(content)) for path, content in read_each(snapshot, paths) if content)


def _in_outputs(head: Snapshot, path: str) -> Iterator[AddedCredential]:
    """Yields the credentials in a whole notebook, each placed on its cell, since a review has only cells' lines."""
    if (view := head.view(path)) and (lines := view.file_lines):
        for each in credentials_in(path, _whole_notebook(head, path)):
            yield replace(each, line=min(bisect_left(lines, each.line) + 1, len(lines)))


def _whole_notebook(snapshot: Snapshot, path: str) -> str:
    return _PICTURE.sub("", decode_text(snapshot.stored(path) or b""))
