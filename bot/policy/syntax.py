"""Why a policy file cannot be read, told for the person who can mend it."""

import re

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bot.changes.content import is_lfs_pointer
from bot.changes.snapshot import Entry
from bot.policy.spelling import shown


class UnreadableError(Exception):
    """Nothing in the file can be used."""

    def __init__(self, line: int, cause: str, fix: str) -> None:
        super().__init__(f"{line}: {cause} {fix}")
        self.line = line
        self.cause = cause
        self.fix = fix


class AbsentError(UnreadableError):
    """The file's text is kept elsewhere, so a review that should follow it is incomplete."""


def why_absent(entry: Entry, content: bytes | None) -> AbsentError | None:
    if entry.missing:
        fix = f"Run `git show {entry.blob_id}` to download it, or `git fetch --refetch --no-filter` for every file."
        return AbsentError(1, "This partial clone has not downloaded the file.", fix)
    if content and is_lfs_pointer(content):
        fix = "Take its pattern out with `git lfs untrack`, run `git add --renormalize` on it, and commit."
        return AbsentError(1, "The file is kept in Git LFS, which Keeneye does not read.", fix)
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


def explain(error: MarkedYAMLError | ReaderError, text: str) -> UnreadableError:
    if isinstance(error, ReaderError):
        cause = f"This line holds the control character U+{error.character:04X}."
        return UnreadableError(text.count("\n", 0, error.position) + 1, cause, "Remove it, and save the file as UTF-8.")
    lines = text.rstrip("\n").split("\n")
    number = min(_line_at_fault(error), len(lines))
    if number > 1 and "mapping values" in str(error.problem) and re.match(_FAILED_KEY, lines[number - 2]):
        number -= 1  # the line above was no `key: value`, so YAML read on into this one
    cause, fix = _diagnose(error, lines[number - 1])
    return UnreadableError(number, f"{shown(lines[number - 1])} {cause}.", fix)


def special_start(number: int, value: str) -> UnreadableError:
    """YAML takes `*.lock` for an alias and `!keep.lock` for a tag."""
    feature = "aliases" if value.startswith("*") else "tags"
    quoted = shown(f'"{value}"')
    return UnreadableError(
        number,
        f"YAML gives the first character of {shown(value)} a special meaning.",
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
        quoted = shown(f'"{special[1]}"')
        return "has a value that YAML cannot read bare", _QUOTE_IT if "`" in line else f"Put it in quotes: {quoted}."
    if "flow" in complaint:
        return "has brackets that do not match up", "Close the list, and put any item with brackets in quotes."
    if "'\\t'" in complaint:
        return "has a tab in it", "Use spaces."
    if "mapping values" in complaint and line.count(": ") > 1:
        return "has a second colon", _QUOTE_IT
    return "does not fit the lines above it", "Check its indentation, and the colons and quotes here and just above."
