"""Parses an instruction file: the front matter that says where it applies, its `@path` imports and its links.

Front matter is read by the line. Cursor writes `globs: *.ts,*.tsx`, which no YAML parser accepts.
"""

import posixpath
import re
import textwrap
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.changes.snapshot import is_under
from bot.domain.gitignore import compile_pattern, matches
from bot.policy.values import fold, show_value
from bot.policy.yaml_reader import UnreadablePolicyError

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

# Without these two rules, `@docs/__names__.md` stays one piece of text and `\@name` becomes two.
_MARKDOWN = MarkdownIt().disable(["emphasis", "text_join"])
_HEADINGS = MarkdownIt("zero").enable(["fence", "code", "heading", "lheading"]).disable("inline")
_IMPORT = re.compile(r"(?<![^\s(*])@([\w.~/][^\s#*,;()]*)")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)

_MARKUP = r"\.(mdc?|mdx|markdown|rst|adoc)$"
_DOCUMENT = re.compile(rf"{_MARKUP}|\.txt$|(^|/)(readme|contributing|\.cursorrules)$", re.IGNORECASE)


@dataclass(frozen=True)
class InstructionScope:
    folder: str = ""
    """Without a trailing slash; empty for the whole repository."""
    globs: tuple[str, ...] = ()
    """Gitignore patterns. With none, it is the whole folder."""

    def includes_any(self, paths: Sequence[str]) -> bool:
        """Whether any of `paths` is in scope.

        In a nested folder, people write globs both from there and from the root, so either counts.
        """
        wanted = [glob for glob in self.globs if not glob.startswith("!")] or ["**"]
        unwanted = [glob[1:] for glob in self.globs if glob.startswith("!")]
        spellings = ({path, path.removeprefix(f"{self.folder}/")} for path in paths if is_under(path, self.folder))
        return self == InstructionScope() or any(
            any(matches(wanted, path) for path in both) and not any(matches(unwanted, path) for path in both)
            for both in spellings
        )

    def covers(self, other: "InstructionScope") -> bool:
        return self == other or (not self.globs and is_under(other.folder, self.folder))


@dataclass(frozen=True)
class FrontMatter:
    globs: tuple[str, ...] = ()
    always: bool = False
    """It applies to every file, whatever the globs."""
    not_for_reviews: bool = False


@dataclass(frozen=True)
class FileReference:
    target: str
    line: int
    """From 0, in the text that was parsed."""
    is_import: bool
    anchor: str = ""

    @property
    def names_a_file(self) -> bool:
        """Whether it is worth a word if nothing is there. `@octocat` and `@types/node` are not."""
        is_path = self.target.startswith(("./", "../", "~/"))
        return is_document(self.target) or (is_path and bool(posixpath.splitext(self.target)[1]))

    def resolve(self, folders: tuple[str, ...], paths: Container[str]) -> str | None:
        """Returns the first of `paths` that it names, seen from one of `folders`."""
        candidates = (posixpath.normpath(posixpath.join(folder, self.target)).lstrip("/") for folder in folders)
        return next((path for path in candidates if path in paths), None)


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Returns the front matter and the text below it. Raises UnreadablePolicyError."""
    text = text.lstrip()
    if not (opening := _FENCE.match(text)):
        return FrontMatter(), text
    if not (closing := _FENCE.search(text, opening.end())) or closing.start() > MAX_FRONT_MATTER_CHARACTERS:
        raise UnreadablePolicyError(1, "The front matter does not end.", "Put a line of `---` below its last key.")
    fields = _fields(text[opening.end() : closing.start()])
    globs = _expanded([glob for key in _GLOB_KEYS for glob in _values(fields.get(key, ""))])
    always = "".join(_values(fields.get("alwaysapply", ""))).lower() in ("true", "yes", "on")
    everything = {"*", "**", "**/*"}.intersection(globs) and not any(glob.startswith("!") for glob in globs)
    not_for_reviews = "code-review" in _values(fields.get("excludeagent", "").lower())
    return FrontMatter(globs, always or bool(everything), not_for_reviews), text[closing.end() :]


@lru_cache(maxsize=32)
def references_in(text: str) -> tuple[FileReference, ...]:
    """Finds the imports, and the links to pages in the repository. Code and HTML comments hold neither."""
    found: list[FileReference] = []
    for block in _MARKDOWN.parse(text):
        inline = _MARKDOWN.parseInline(block.content)[0] if block.type == "html_block" else block
        line = block.map[0] if block.map else 0
        for token in inline.children or ():
            found += _references(token, line)
            line += token.type in ("softbreak", "hardbreak")
    return tuple(found)


def is_document(path: str) -> bool:
    return _DOCUMENT.search(path) is not None


def section(text: str, anchor: str) -> str:
    """Returns the part of a page under the heading that `anchor` names on GitHub, or all of it if there is none."""
    headings = _headings(text)
    for start, level, slug in headings:
        if slug == anchor.lower():
            end = next((line for line, tag, _ in headings if line > start and tag <= level), None)
            return "\n".join(text.split("\n")[start:end]).strip()
    return text


def _fields(block: str) -> dict[str, str]:
    before, *parts = _KEY.split(textwrap.dedent(_COMMENT.sub("", block)))
    if before.strip():
        cause = f"The front matter starts with {show_value(before.strip().splitlines()[0])}, which is not a key."
        raise UnreadablePolicyError(1, cause, "Write each line as `key: value`.")
    return {fold(key): value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _values(field: str) -> list[str]:
    """Splits a YAML list, or a string with commas, quoted or not. A comma within braces separates nothing."""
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
    """Turns globs into gitignore patterns, which have no braces."""
    done: list[str] = []
    pending = globs[::-1]
    while pending:
        if len(done) + len(pending) > MAX_GLOBS:
            raise UnreadablePolicyError(1, f"The front matter has over {MAX_GLOBS} globs.", "Use fewer, wider ones.")
        glob = pending.pop()
        if braces := _INNERMOST_BRACES.search(glob):
            start, end = glob[: braces.start()], glob[braces.end() :]
            pending += (start + choice.strip() + end for choice in reversed(braces[1].split(",")))
        else:
            done.append(_pattern(glob))
    return tuple(dict.fromkeys(done))


def _pattern(glob: str) -> str:
    unreadable = UnreadablePolicyError(
        1, f"{show_value(glob)} is not a glob.", "Write one such as `src/**/*.{ts,tsx}`."
    )
    pattern = re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\+(?=[\w*])", "/", glob))
    try:
        compiled = compile_pattern(pattern.removeprefix("!"))
    except ValueError as error:
        raise unreadable from error
    if compiled is None or "{" in glob or "}" in glob:
        raise unreadable
    return pattern


@lru_cache(maxsize=8)
def _headings(text: str) -> list[tuple[int, str, str]]:
    """Lists the line, tag and anchor of each heading."""
    return [
        (token.map[0], token.tag, re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-"))
        for token, title in pairwise(_HEADINGS.parse(text))
        if token.type == "heading_open" and token.map
    ]


def _references(token: Token, line: int) -> Iterator[FileReference]:
    if token.type == "text":
        for target in _IMPORT.findall(token.content):
            yield FileReference(target.rstrip(".:!?\"'"), line, is_import=True)
    elif token.type == "link_open":
        address, _, anchor = str(token.attrs["href"]).removeprefix("mdc:").partition("#")  # Cursor writes `mdc:path`
        target = unquote(address.partition("?")[0])
        if re.search(_MARKUP, target, re.IGNORECASE) and not _ELSEWHERE.match(address):
            yield FileReference(target, line, is_import=False, anchor=unquote(anchor))
