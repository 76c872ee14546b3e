"""Reads a policy file's YAML as inert data that knows its lines, and collects each mistake with its line and fix.

The tree is built from the parser's events, so no tag, alias or constructor is ever acted on, and every scalar stays
as it was typed: an id of `007` is not a number, and the schema alone decides what `off` means.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bot.changes.content import is_lfs_pointer
from bot.changes.snapshot import TreeEntry
from bot.domain.report import PolicyProblem
from bot.domain.text import decode_document, well_formed
from bot.policy.values import BadValueError, exact_match, show_value


class UnreadablePolicyError(Exception):
    """Nothing in the file can be used."""

    def __init__(self, line: int, cause: str, fix: str) -> None:
        super().__init__(f"{line}: {cause} {fix}")
        self.line = line
        self.cause = cause
        self.fix = fix


class AbsentPolicyError(UnreadablePolicyError):
    """The file's text is kept elsewhere, so a review that should follow it is incomplete."""


def why_absent(entry: TreeEntry, content: bytes | None) -> AbsentPolicyError | None:
    if entry.missing:
        fix = f"Run `git show {entry.blob_id}` to download it, or `git fetch --refetch --no-filter` for every file."
        return AbsentPolicyError(1, "This partial clone has not downloaded the file.", fix)
    if content and is_lfs_pointer(content):
        fix = "Take its pattern out with `git lfs untrack`, run `git add --renormalize` on it, and commit."
        return AbsentPolicyError(1, "The file is kept in Git LFS, which Keeneye does not read.", fix)
    return None


# Tried in order against the line at fault.
_MISTAKES = (
    (r"^ *\t", "is indented with a tab", "Indent with spaces."),
    (r"^(<{7}|={7}|>{7})", "is left over from a merge conflict", "Finish the merge and remove the markers."),
    (r"^ *(-|(- )?[\w-]+:)?[\u00a0\u2000-\u200b\u3000]", "has a non-breaking space", "Retype it with plain spaces."),
    (r"^```", "is a Markdown code fence", "Remove it, and the one that closes it."),
    (
        r"^ *(\+|@@)",
        "has slipped out of its diff",
        "Write `diff: |` and indent every line at least as far as the first.",
    ),
    (r"^ *[\w-]+ *=", "has `=` in it", "Write `key: value`."),
    (r"^ *(- )?[\w-]+:\S", "has no space after its colon", "Write `key: value`."),
    (r"^ *-[^\s-]", "has no space after its dash", "Write `- value`; if it is part of a diff, indent it further."),
)
_FAILED_KEY = r" *(- )?[\w-]+(:[^ \t]| *=)"
_SPECIAL_START = re.compile(r"(?:^ *- +|: +|[\[,] *)([*!@%`][^\s,\]]*)")
_QUOTE_IT = "Put the value in quotes, or start it with `|` and write it on the next line."


def _explain_yaml_error(error: MarkedYAMLError | ReaderError, text: str) -> UnreadablePolicyError:
    if isinstance(error, ReaderError):
        cause = f"This line holds the control character U+{error.character:04X}."
        return UnreadablePolicyError(
            text.count("\n", 0, error.position) + 1, cause, "Remove it, and save the file as UTF-8."
        )
    lines = text.rstrip("\n").split("\n")
    number = min(_line_at_fault(error), len(lines))
    if number > 1 and "mapping values" in str(error.problem) and re.match(_FAILED_KEY, lines[number - 2]):
        number -= 1  # the line above was no `key: value`, so YAML read on into this one
    cause, fix = _diagnose(error, lines[number - 1])
    return UnreadablePolicyError(number, f"{show_value(lines[number - 1])} {cause}.", fix)


def _alias_or_tag_error(number: int, value: str) -> UnreadablePolicyError:
    """YAML takes `*.lock` for an alias and `!keep.lock` for a tag."""
    feature = "aliases" if value.startswith("*") else "tags"
    quoted = show_value(f'"{value}"')
    return UnreadablePolicyError(
        number,
        f"YAML gives the first character of {show_value(value)} a special meaning.",
        f"Put it in quotes: {quoted}. Policy files take no YAML {feature}.",
    )


def _line_at_fault(error: MarkedYAMLError) -> int:
    """The parser notices an unclosed quote or bracket, or a missing colon, lines after the mistake."""
    noticed_late = re.search("quoted scalar|flow|simple key", error.context or "") and "escape" not in str(
        error.problem
    )
    mark = error.context_mark if noticed_late else error.problem_mark
    return int(mark.line) + 1 if mark else 1


def _diagnose(error: MarkedYAMLError, line: str) -> tuple[str, str]:
    complaint = f"{error.context} {error.problem}"
    if "escape" in complaint:
        return "has a backslash inside double quotes", "Use single quotes, and `/` between folders."
    if "quoted scalar" in complaint:
        return "opens a quote that is never closed", "Close the quote."
    for mistake, cause, fix in _MISTAKES:
        if re.search(mistake, line):
            return cause, fix
    if special := _SPECIAL_START.search(line):
        quoted = show_value(f'"{special[1]}"')
        return "has a value that YAML cannot read bare", _QUOTE_IT if "`" in line else f"Put it in quotes: {quoted}."
    if "flow" in complaint:
        return "has brackets that do not match up", "Close the list, and put any item with brackets in quotes."
    if "'\\t'" in complaint:
        return "has a tab in it", "Use spaces."
    if "mapping values" in complaint and line.count(": ") > 1:
        return "has a second colon", _QUOTE_IT
    return "does not fit the lines above it", "Check its indentation, and the colons and quotes here and just above."


MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_VALUES = 20_000


@dataclass(frozen=True, slots=True)
class YamlScalar:
    line: int
    text: str
    """Empty for a key without a value, and for `null`."""
    wrapped: bool = False
    """Written bare over several lines, which YAML has joined with spaces."""


@dataclass(frozen=True, slots=True)
class YamlList:
    line: int
    items: tuple["YamlNode", ...]


@dataclass(frozen=True, slots=True)
class YamlMapping:
    line: int
    pairs: tuple[tuple[YamlScalar, "YamlNode"], ...]
    """In the order written, repeated keys included."""


YamlNode = YamlScalar | YamlList | YamlMapping


def parse_document(content: bytes, max_bytes: int = MAX_BYTES) -> YamlNode:
    """Raises UnreadablePolicyError."""
    if len(content) > max_bytes:
        raise too_large(max_bytes)
    text = decode_document(content)
    try:
        documents = _documents(text)
    except UnreadablePolicyError:
        if "\t" not in text:
            raise
        documents = _documents("\n".join(map(_without_separating_tabs, text.split("\n"))))
    if len(documents) > 1:
        raise UnreadablePolicyError(
            documents[1].line, "A second YAML document starts here.", "Remove the `---` above it."
        )
    return documents[0] if documents else YamlScalar(1, "")


def too_large(max_bytes: int = MAX_BYTES) -> UnreadablePolicyError:
    return UnreadablePolicyError(1, f"The file is larger than {max_bytes // 1000} kB.", "Shorten it.")


def is_blank(node: YamlNode) -> bool:
    return isinstance(node, YamlScalar) and not node.text.strip()


def to_plain(node: YamlNode) -> object:
    """The node as strings, lists and dicts, with None for a blank."""
    if isinstance(node, YamlList):
        return [to_plain(item) for item in node.items]
    if isinstance(node, YamlMapping):
        return {key.text: to_plain(value) for key, value in node.pairs}
    return None if is_blank(node) else node.text


def keys_within(node: YamlNode) -> Iterator[YamlScalar]:
    """At any depth."""
    if isinstance(node, YamlList):
        for item in node.items:
            yield from keys_within(item)
    elif isinstance(node, YamlMapping):
        for key, value in node.pairs:
            yield key
            yield from keys_within(value)


def _without_separating_tabs(line: str) -> str:
    """YAML allows a tab after a key, before a comment and at the end of a line, but this parser does not."""
    return re.sub(r"""(?<=[\w"'\]:])[ \t]+(?=#)|(?<=\w:)[ \t]+""", " ", line.rstrip(" \t"))


def _documents(text: str) -> list[YamlNode]:
    stream = _checked_events(text)
    roots = (_node(event, stream, depth=1) for event in stream if isinstance(event, events.NodeEvent))
    return [root for root in roots if not is_blank(root)]


def _checked_events(text: str) -> Iterator[events.Event]:
    values = 0
    for event in _events(text):
        if isinstance(event, events.AliasEvent):
            raise _alias_or_tag_error(_line(event), f"*{event.anchor}")
        if getattr(event, "tag", None):
            raise _alias_or_tag_error(_line(event), text[event.start_mark.index :].split(maxsplit=1)[0].rstrip(",]"))
        values += isinstance(event, events.NodeEvent)
        if values > MAX_VALUES:
            raise UnreadablePolicyError(_line(event), f"The file holds more than {MAX_VALUES:,} values.", "Shorten it.")
        yield event


def _events(text: str) -> Iterator[events.Event]:
    line = 1
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line = int(event.end_mark.line) + 1
            yield event
    except (MarkedYAMLError, ReaderError) as error:
        raise _explain_yaml_error(error, text) from error
    except (AssertionError, OverflowError, ValueError) as error:  # the parser lets these escape
        cause = "A `%YAML` version or a backslash escape here or just below is out of range."
        raise UnreadablePolicyError(line, cause, "Remove it.") from error


def _node(event: events.Event, stream: Iterator[events.Event], depth: int) -> YamlNode:
    line = _line(event)
    if isinstance(event, events.ScalarEvent):
        null = not event.style and event.value in ("~", "null", "Null", "NULL")
        wrapped = not event.style and event.end_mark.line > event.start_mark.line
        return YamlScalar(line, "" if null else well_formed(event.value), wrapped)
    if depth > MAX_DEPTH:
        raise UnreadablePolicyError(line, f"Values are nested more than {MAX_DEPTH} deep.", "Remove the extra levels.")
    children = []
    while not isinstance(child := next(stream), events.CollectionEndEvent):
        children.append(_node(child, stream, depth + 1))
    if isinstance(event, events.SequenceStartEvent):
        return YamlList(line, tuple(item for item in children if not is_blank(item)))
    return YamlMapping(line, tuple(zip(map(_key, children[::2]), children[1::2], strict=True)))


def _key(node: YamlNode) -> YamlScalar:
    if not isinstance(node, YamlScalar):
        raise UnreadablePolicyError(node.line, "Brackets stand where a key should.", "Put the value in quotes.")
    return node


def _line(event: events.Event) -> int:
    return int(event.start_mark.line) + 1


MAX_PROBLEMS = 50

Fields = dict[str, tuple[YamlScalar, YamlNode]]

_ADVICE = {
    "bool": ("is neither true nor false", "Write `true` or `false`."),
    "int": ("is not a whole number", "Write digits only."),
    "less": ("is too large", "Write {le} or less."),
    "greater": ("is too small", "Write {ge} or more."),
    "string": ("stands where text should", "Put it in quotes, or start it with `|` and write it on the next line."),
    "tuple": ("stands where a list should", "Write each item on a line of its own, after `- `."),
}


class ProblemCollector:
    """A cause never holds a line number, so that a problem can be recognised after the lines above it change."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._found: list[PolicyProblem] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, line: int, cause: str, fix: str) -> None:
        self._found.append(PolicyProblem(file=self._file, line=line, cause=cause, fix=fix))

    def add_unreadable(self, error: UnreadablePolicyError) -> None:
        self.add(error.line, error.cause, error.fix)

    def add_invalid(self, line: int, where: str, error: ErrorDetails) -> None:
        context = error.get("ctx", {})
        if isinstance(bad := context.get("error"), BadValueError):
            self.add(line, f"In {where}, {bad.cause}", bad.fix)
        else:
            cause, fix = _ADVICE.get(error["type"].partition("_")[0], ("is not valid", "Correct or remove it."))
            self.add(line, f"In {where}, {show_value(error['input'])} {cause}.", fix.format_map(context))

    def add_if_wrapped(self, node: YamlNode, where: str) -> bool:
        """For values that are never prose, where several lines mean a list without its dashes."""
        if isinstance(node, YamlScalar) and node.wrapped:
            fix = "Start each item with a dash and a space."
            self.add(node.line, f"In {where}, YAML joins these lines into {show_value(node.text)}.", fix)
            return True
        return False

    def fields(
        self, node: YamlMapping, names: Collection[str], where: str, advise: Callable[[YamlScalar, YamlNode], str]
    ) -> Fields:
        """The pairs whose keys are among `names`, however spelt. Stray and repeated keys are reported."""
        fields: Fields = {}
        for key, value in node.pairs:
            name = exact_match(key.text, names)
            if name is None:
                pasted = key.text[:1].isspace()
                fix = "Retype its indent, which has non-breaking spaces." if pasted else advise(key, value)
                self.add(key.line, f"{show_value(key.text)} is not a key of {where}.", fix)
            elif name in fields:
                self.add(key.line, f"`{name}` appears twice in {where}.", f"Merge it with line {fields[name][0].line}.")
            else:
                fields[name] = key, value
        return fields

    def in_order(self) -> tuple[PolicyProblem, ...]:
        found = sorted(self._found, key=lambda problem: problem.line)
        if len(found) > MAX_PROBLEMS:
            more = found[MAX_PROBLEMS].but(cause="There are more problems from here on.", fix="Fix those above first.")
            return (*found[:MAX_PROBLEMS], more)
        return tuple(found)
