"""Where lines came from."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from bot.changes.git import Git, decode_path

_TIMEOUT_SECONDS = 600
_RECORD = re.compile(rb"^([0-9a-f]{40,64}) (\d+) \d+.*?^filename ([^\n]*)\n\t", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Origin:
    """A line, under the path and the number that it had in the commit that wrote it."""

    commit: str
    file: str
    line: int


def blame(git: Git, commit: str, lines: Iterable[tuple[str, int]]) -> list[Origin]:
    """Follows first parents, so a merged pull request is one commit. Looks through indentation and moved code."""
    origins = []
    for path, group in groupby(sorted(lines), key=lambda line: line[0]):
        ranges = (f"-L{line},{line}" for _, line in group)
        options = ("--first-parent", "-w", "-M", "-C", "--line-porcelain", *ranges)
        output = git.run("blame", *options, commit, "--", path, timeout=_TIMEOUT_SECONDS)
        origins += [Origin(sha.decode(), _path(name), int(line)) for sha, line, name in _RECORD.findall(output)]
    return origins


def _path(name: bytes) -> str:
    """Git quotes an unusual path as C would."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return decode_path(name)
