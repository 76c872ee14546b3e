"""Reads a policy file's YAML as inert data that knows its lines, and collects each mistake with its line and fix.

Ruamel composes the nodes and constructs nothing from them, so no tag is ever acted on, and every scalar stays as it
was typed: an id of `007` is not a number, and the schema alone decides what `off` means.
"""

import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator

from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, AliasEvent, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bot.changes.content import is_lfs_pointer
from bot.changes.snapshot import TreeEntry
from bot.domain.report import PolicyProblem
from bot.domain.text import decode_document, well_formed
from bot.policy.values import BadValueError, exact_match, show_value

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

MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_VALUES = 20_000

MAX_PROBLEMS = 50

Fields = dict[str, tuple[ScalarNode, Node]]

_ADVICE = {
    "bool": ("is neither true nor false", "Write `true` or `false`."),
    "int": ("is not a whole number", "Write digits only."),
    "less": ("is too large", "Write {le} or less."),
    "greater": ("is too small", "Write {ge} or more."),
    "string": ("stands where text should", "Put it in quotes, or start it with `|` and write it on the next line."),
    "tuple": ("stands where a list should", "Write each item on a line of its own, after `- `."),
}


class UnreadablePolicyError(Exception):
    """Nothing in the file can be used."""

    def __init__(self, line: int, cause: str, fix: str) -> None:
        super().__init__(f"{line}: {cause} {fix}")
        self.line = line
        self.cause = cause
        self.fix = fix


class AbsentPolicyError(UnreadablePolicyError):
    """The file's text is kept elsewhere, so a review that should follow it is incomplete."""


def parse_document(content: bytes, max_bytes: int = MAX_BYTES) -> Node | None:
    """Returns the root node of the file's one document, or None if it is blank. Raises UnreadablePolicyError."""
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
            line_of(documents[1]), "A second YAML document starts here.", "Remove the `---` above it."
        )
    return documents[0] if documents else None


def too_large(max_bytes: int = MAX_BYTES) -> UnreadablePolicyError:
    return UnreadablePolicyError(1, f"The file is larger than {max_bytes // 1000} kB.", "Shorten it.")


def why_absent(entry: TreeEntry, content: bytes | None) -> AbsentPolicyError | None:
    if entry.missing:
        fix = f"Run `git show {entry.blob_id}` to download it, or `git fetch --refetch --no-filter` for every file."
        return AbsentPolicyError(1, "This partial clone has not downloaded the file.", fix)
    if content and is_lfs_pointer(content):
        fix = "Take its pattern out with `git lfs untrack`, run `git add --renormalize` on it, and commit."
        return AbsentPolicyError(1, "The file is kept in Git LFS, which Keeneye does not read.", fix)
    return None


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value.strip()


def to_plain(node: Node, without: Container[Node] = ()) -> object:
    """Converts the node to strings, lists and dicts, with None for a blank."""
    if isinstance(node, SequenceNode):
        return [to_plain(item, without) for item in node.value if item not in without]
    if isinstance(node, MappingNode):
        pairs = (pair for pair in node.value if not any(part in without for part in pair))
        return {key.value: to_plain(value, without) for key, value in pairs}
    return None if is_blank(node) else node.value


def node_at(node: Node, location: Iterable[int | str]) -> Node:
    """Follows the location of a pydantic error down from `node`, as far as the file has nodes for it."""
    key = node
    for step in location:
        if step == "[key]":
            return key
        if isinstance(node, SequenceNode) and isinstance(step, int):
            key = node = node.value[step]
        elif isinstance(node, MappingNode):
            key, node = next((pair for pair in node.value if pair[0].value == step), (node, node))
    return node


def keys_within(node: Node | None) -> Iterator[ScalarNode]:
    """Yields the keys of every mapping at or below `node`."""
    if isinstance(node, SequenceNode):
        for item in node.value:
            yield from keys_within(item)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            yield key
            yield from keys_within(value)


def value_of(node: Node, name: str) -> Node | None:
    """Returns what a mapping has under the key `name`, however spelt."""
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in pairs if exact_match(key.value, [name])), None)


class ProblemCollector:
    """Collects one file's problems.

    A cause never holds a line number, so that a problem can be recognised after the lines above it change.
    """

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

    def add_if_wrapped(self, node: Node, where: str) -> bool:
        """Reports a value written bare over several lines, which is a list without its dashes unless it is prose."""
        if isinstance(node, ScalarNode) and not node.style and node.end_mark.line > node.start_mark.line:
            fix = "Start each item with a dash and a space."
            self.add(line_of(node), f"In {where}, YAML joins these lines into {show_value(node.value)}.", fix)
            return True
        return False

    def fields(
        self, node: MappingNode, names: Collection[str], where: str, advise: Callable[[ScalarNode, Node], str]
    ) -> Fields:
        """Returns the pairs whose keys are among `names`, however spelt. Stray and repeated keys are reported."""
        fields: Fields = {}
        for key, value in node.value:
            name = exact_match(key.value, names)
            if name is None:
                pasted = key.value[:1].isspace()
                fix = "Retype its indent, which has non-breaking spaces." if pasted else advise(key, value)
                self.add(line_of(key), f"{show_value(key.value)} is not a key of {where}.", fix)
            elif name in fields:
                self.add(
                    line_of(key),
                    f"`{name}` appears twice in {where}.",
                    f"Merge it with line {line_of(fields[name][0])}.",
                )
            else:
                fields[name] = key, value
        return fields

    def in_order(self) -> tuple[PolicyProblem, ...]:
        found = sorted(self._found, key=lambda problem: problem.line)
        if len(found) > MAX_PROBLEMS:
            more = found[MAX_PROBLEMS].but(cause="There are more problems from here on.", fix="Fix those above first.")
            return (*found[:MAX_PROBLEMS], more)
        return tuple(found)


def _documents(text: str) -> list[Node]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _PolicyComposer
    try:
        return [root for root in yaml.compose_all(text) if not is_blank(root)]
    except (MarkedYAMLError, ReaderError) as error:
        raise _explain_yaml_error(error, text) from error
    except (AssertionError, OverflowError, ValueError) as error:  # the parser lets these escape
        cause = "A `%YAML` version or a backslash escape here or just below is out of range."
        raise UnreadablePolicyError(yaml.composer.line, cause, "Remove it.") from error


class _PolicyComposer(Composer):
    """Refuses aliases, tags and oversized documents. It makes `null` a blank, and drops a list's blank items."""

    def __init__(self, loader: YAML | None = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self.line = 1
        self._values = 0

    def compose_node(self, parent: Node | None, index: object) -> Node:
        self._check_next_node()
        node: Node = super().compose_node(parent, index)
        if isinstance(node, ScalarNode):
            node.value = "" if node.tag == "tag:yaml.org,2002:null" else well_formed(node.value)
        elif isinstance(parent, MappingNode) and index is None:
            raise UnreadablePolicyError(line_of(node), "Brackets stand where a key should.", "Put the value in quotes.")
        elif isinstance(node, SequenceNode):
            node.value = [item for item in node.value if not is_blank(item)]
        return node

    def _check_next_node(self) -> None:
        event = self.parser.peek_event()
        start = event.start_mark
        self.line = start.line + 1
        self._values += 1
        if isinstance(event, AliasEvent):
            raise _alias_or_tag_error(self.line, f"*{event.anchor}")
        if event.tag:
            raise _alias_or_tag_error(self.line, start.buffer[start.pointer :].split(maxsplit=1)[0].rstrip(",]\0"))
        if self._values > MAX_VALUES:
            raise UnreadablePolicyError(self.line, f"The file holds more than {MAX_VALUES:,} values.", "Shorten it.")
        if self.depth > MAX_DEPTH:
            cause = f"Values are nested more than {MAX_DEPTH} deep."
            raise UnreadablePolicyError(self.line, cause, "Remove the extra levels.")


def _without_separating_tabs(line: str) -> str:
    """Replaces a tab after a key, before a comment or at the end. YAML allows those, but ruamel does not."""
    return re.sub(r"""(?<=[\w"'\]:])[ \t]+(?=#)|(?<=\w:)[ \t]+""", " ", line.rstrip(" \t"))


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
    """Explains that YAML takes `*.lock` for an alias and `!keep.lock` for a tag."""
    feature = "aliases" if value.startswith("*") else "tags"
    quoted = show_value(f'"{value}"')
    return UnreadablePolicyError(
        number,
        f"YAML gives the first character of {show_value(value)} a special meaning.",
        f"Put it in quotes: {quoted}. Policy files take no YAML {feature}.",
    )


def _line_at_fault(error: MarkedYAMLError) -> int:
    """Returns the line to blame. The parser notices an unclosed quote or bracket, or a missing colon, lines later."""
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
