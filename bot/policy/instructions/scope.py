"""Which files an instruction applies to, and how a rule's front matter says so.

Front matter is read by the line. Cursor writes `globs: *.ts,*.tsx`, which no YAML parser accepts.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.gitignore import compile_pattern, matches
from bot.policy.spelling import fold, shown
from bot.policy.syntax import UnreadableError

MAX_GLOBS = 100
"""In one file, with braces expanded."""
MAX_FRONT_MATTER_CHARACTERS = 10_000

_FENCE = re.compile(r"^-{3,}[^\S\n]*$", re.MULTILINE)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*:""", re.MULTILINE)
_COMMENT = re.compile(r"(?<!\S)#.*")
_LIST_OR_BLOCK_MARK = re.compile(r"^[ \t]*(?:-[ \t]|[>|][+-]?[ \t]*$)", re.MULTILINE)
_BRACKETED = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]")
_QUOTES = re.compile("[\"'`\u2018\u2019\u201c\u201d]")
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")
_GLOB_KEYS = ("applyto", "globs", "paths")


@dataclass(frozen=True)
class Scope:
    folder: str = ""
    """Without a trailing slash; empty for the whole repository."""
    globs: tuple[str, ...] = ()
    """Gitignore patterns. With none, it is the whole folder."""

    def includes_any(self, paths: Sequence[str]) -> bool:
        """In a nested folder, people write globs both from there and from the root, so either counts."""
        wanted = [glob for glob in self.globs if not glob.startswith("!")] or ["**"]
        unwanted = [glob[1:] for glob in self.globs if glob.startswith("!")]
        spellings = ({path, path.removeprefix(f"{self.folder}/")} for path in paths if self._holds(path))
        return self == Scope() or any(
            any(matches(wanted, path) for path in both) and not any(matches(unwanted, path) for path in both)
            for both in spellings
        )

    def covers(self, other: "Scope") -> bool:
        return self == other or (not self.globs and self._holds(other.folder))

    def _holds(self, path: str) -> bool:
        return not self.folder or f"{path}/".startswith(f"{self.folder}/")


@dataclass(frozen=True)
class FrontMatter:
    globs: tuple[str, ...] = ()
    always: bool = False
    """It applies to every file, whatever the globs."""
    not_for_reviews: bool = False


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """The front matter and the text below it. Raises UnreadableError."""
    text = text.lstrip()
    if not (opening := _FENCE.match(text)):
        return FrontMatter(), text
    if not (closing := _FENCE.search(text, opening.end())) or closing.start() > MAX_FRONT_MATTER_CHARACTERS:
        raise UnreadableError(1, "The front matter does not end.", "Put a line of `---` below its last key.")
    fields = _fields(text[opening.end() : closing.start()])
    globs = _expanded([glob for key in _GLOB_KEYS for glob in _values(fields.get(key, ""))])
    always = "".join(_values(fields.get("alwaysapply", ""))).lower() in ("true", "yes", "on")
    everything = {"*", "**", "**/*"}.intersection(globs) and not any(glob.startswith("!") for glob in globs)
    not_for_reviews = "code-review" in _values(fields.get("excludeagent", "").lower())
    return FrontMatter(globs, always or bool(everything), not_for_reviews), text[closing.end() :]


def _fields(block: str) -> dict[str, str]:
    before, *parts = _KEY.split(textwrap.dedent(_COMMENT.sub("", block)))
    if before.strip():
        cause = f"The front matter starts with {shown(before.strip().splitlines()[0])}, which is not a key."
        raise UnreadableError(1, cause, "Write each line as `key: value`.")
    return {fold(key): value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _values(field: str) -> list[str]:
    """The items of a YAML list, or of a string with commas, quoted or not. A comma within braces separates nothing."""
    field = _LIST_OR_BLOCK_MARK.sub("", field).strip()
    if bracketed := _BRACKETED.fullmatch(field):
        field = bracketed[1]
    values, depth = [""], 0
    for piece in re.split(r"([{},\n]| (?=\*))", _QUOTES.sub("", field)):
        depth += (piece == "{") - (piece == "}")
        if piece in (",", "\n", " ") and not depth:
            values.append("")
        else:
            values[-1] += piece
    return [value for value in map(str.strip, values) if value not in ("", "null", "~")]


def _expanded(globs: list[str]) -> tuple[str, ...]:
    """As gitignore patterns, which have no braces."""
    done: list[str] = []
    pending = globs[::-1]
    while pending:
        if len(done) + len(pending) > MAX_GLOBS:
            raise UnreadableError(1, f"The front matter has over {MAX_GLOBS} globs.", "Use fewer, wider ones.")
        glob = pending.pop()
        if braces := _INNERMOST_BRACES.search(glob):
            start, end = glob[: braces.start()], glob[braces.end() :]
            pending += (start + choice.strip() + end for choice in reversed(braces[1].split(",")))
        else:
            done.append(_pattern(glob))
    return tuple(dict.fromkeys(done))


def _pattern(glob: str) -> str:
    unreadable = UnreadableError(1, f"{shown(glob)} is not a glob.", "Write one such as `src/**/*.{ts,tsx}`.")
    pattern = re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\+(?=[\w*])", "/", glob))
    try:
        compiled = compile_pattern(pattern.removeprefix("!"))
    except ValueError as error:
        raise unreadable from error
    if compiled is None or "{" in glob or "}" in glob:
        raise unreadable
    return pattern
