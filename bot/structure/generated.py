"""Tells generated and vendored files from the files that a team writes.

A name alone is no evidence. It takes the team's word in `.gitattributes`, a package manager's record, or the content.
"""

import re
from dataclasses import dataclass

from bot.changes.snapshot import Snapshot, split_lines
from bot.domain.gitignore import Pattern, compile_pattern
from bot.domain.text import decode_document
from bot.structure.dependencies import is_lock_file
from bot.structure.languages import suffix_of

LOCK_FILE = "lock file"
VENDORED = "vendored"
GENERATED = "generated"
MINIFIED = "minified"
SOURCE_MAP = "source map"


MAX_ATTRIBUTE_RULES = 2_000
"""In one file. Only the last count, since those are the ones that win."""

_ATTRIBUTE_LINE = re.compile(r'\s*+(?:"([^"]++)"|([^\s#!]\S*+))\s++(.*(?:linguist-|filter).*)')

_NODE_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock")
_VENDOR_RECORDS = {
    "vendor": ("vendor/modules.txt", "vendor/composer/installed.json", "Gopkg.lock"),
    "vendor/bundle": ("Gemfile.lock",),
    "vendor/cache": ("Gemfile.lock",),
    "_vendor": ("_vendor/vendor.txt", "_vendor/modules.txt"),
    "Pods": ("Podfile.lock",),
    "Carthage/Checkouts": ("Cartfile.resolved",),
    "node_modules": _NODE_LOCKS,
    "bower_components": ("bower.json",),
    ".yarn/releases": (".yarnrc.yml",),
    ".yarn/sdks": (".yarnrc.yml",),
}
"""Each folder that a package manager fills, with the files beside it that show that one does."""
_OWN_RECORDS = (".cargo-checksum.json", "pyvenv.cfg")
"""A tool leaves one of these at the top of a folder that it made."""

_SOURCE_MAP_START = re.compile(rb'\s*\{\s*"version"\s*:\s*3\s*,')
_OUTPUT_FOLDER = re.compile(r"(^|/)(dist|build|out)/")
_BUNDLER_MARK = re.compile(rb"^//# sourceMappingURL=|^/\*{6}/ ", re.MULTILINE)
_MINIFIABLE = frozenset({".js", ".mjs", ".cjs", ".css"})
_MIN_MINIFIED_BYTES = 2_000
_LONG_LINE = 250
_MAX_BYTES_PER_STATEMENT = 100
_COMMENT = re.compile(rb"\s*(#|//|/\*|\*|--|<!--|;|%|\"\"\"|''')")
# A claim has to open its line, because documentation also speaks of generated things.
_OPENING = rb"^[^\w`\n]*(?i:(?:do not edit|warning|note)\W+)*(?i:(?:this )?(?:file|code) (?:is |was |has been )?)?"
_GENERATED_MARKER = re.compile(
    _OPENING + rb"(?:(?i:automatically )?@generated\b(?! NOT)|<auto-?generated)", re.MULTILINE
)
_SAYS_GENERATED = re.compile(_OPENING + rb"(?i:(?:auto\w*[- ]?)?generated\b)", re.MULTILINE)
# A scaffold says that it was generated too, and may fence off a part. The rest of it is the team's.
_SAYS_DO_NOT_EDIT = re.compile(
    rb"(?:do not|don't|not be) (?:manually )?(?:edit|modif)"
    rb"(?![^.\n]{0,60}\b(?:above|below|between|inside|sections?|blocks?|regions?|lines?)\b)",
    re.IGNORECASE,
)


class OriginDetector:
    """Says why a file is not the team's own work, if it is not. Attributes and records come from `trusted` alone."""

    def __init__(self, trusted: Snapshot, trust_attributes: bool = True) -> None:
        """Without `trust_attributes`, an attribute can bring a file back, but cannot excuse one."""
        self._trust_attributes = trust_attributes
        self._trusted = trusted
        self._attributes = GitAttributes(trusted)

    def by_path(self, path: str) -> str | None:
        """Returns the reason to skip a file that its path gives, if any."""
        vendored = self._attribute(path, "linguist-vendored")
        if vendored or (vendored is None and self._is_installed(path)):
            return VENDORED
        if is_lock_file(path):  # teams mark these as generated to fold them on GitHub, not to have them go unchecked
            return LOCK_FILE
        return GENERATED if self._attribute(path, "linguist-generated") else None

    def by_content(self, path: str, content: bytes | None) -> str | None:
        """Returns the reason to skip a file that its content gives. `content` is None for a file too large to hold."""
        if not content or self._attributes.get(path, "linguist-generated") is False:
            return None
        if suffix_of(path) in _MINIFIABLE and _is_minified(content):
            return MINIFIED
        if suffix_of(path) == ".map" and _SOURCE_MAP_START.match(content):
            return SOURCE_MAP
        return GENERATED if _has_generated_header(content) or _is_bundler_output(path, content) else None

    def is_kept_in_lfs(self, path: str) -> bool:
        return bool(self._attributes.get(path, "filter"))

    def _attribute(self, path: str, attribute: str) -> bool | None:
        value = self._attributes.get(path, attribute)
        return None if value and not self._trust_attributes else value

    def _is_installed(self, path: str) -> bool:
        """Whether it lies in a folder that a package manager fills."""
        starts = [0, *(slash.end() for slash in re.finditer("/", path))]
        records = [path[:start] + record for start in starts[1:] for record in _OWN_RECORDS]
        records += (
            path[:start] + record
            for start in starts
            for folder, of_folder in _VENDOR_RECORDS.items()
            if path.startswith(f"{folder}/", start)
            for record in of_folder
        )
        return not self._trusted.entries.keys().isdisjoint(records)


def is_named_as_output(path: str) -> bool:
    """Whether its name is that of a minifier's or bundler's output. It counts only if the content agrees."""
    return re.search(r"[.-]min\.\w+$|\.map$", path) is not None


def _has_generated_header(content: bytes) -> bool:
    """Whether the comments above the first line of code say it is generated. Lower ones may only quote that."""
    header = []
    for line in content[:4096].removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        if line.strip() and not _COMMENT.match(line) and not line.startswith((b"<?", b" ", b"\t")):
            break
        header.append(line)
    text = b"\n".join(header)
    return bool(_GENERATED_MARKER.search(text) or (_SAYS_GENERATED.search(text) and _SAYS_DO_NOT_EDIT.search(text)))


def _is_bundler_output(path: str, content: bytes) -> bool:
    if not _OUTPUT_FOLDER.search(path):
        return False
    return _BUNDLER_MARK.search(content[:1024] + b"\n" + content[-1024:]) is not None


def _is_minified(content: bytes) -> bool:
    """Whether most lines are long runs of statements. An embedded image or a long string makes no such line."""
    lines = [line for line in content.split(b"\n") if len(line) > 1000 or (line.strip() and not _COMMENT.match(line))]
    packed = [
        line
        for line in lines
        if len(line) > _LONG_LINE and sum(map(line.count, (b";", b"{", b"("))) * _MAX_BYTES_PER_STATEMENT > len(line)
    ]
    # Counted by lines, so that one enormous line does not hide the ordinary ones around it.
    return sum(map(len, packed)) > _MIN_MINIFIED_BYTES and 2 * len(packed) > len(lines)


@dataclass(frozen=True)
class _AttributeRule:
    pattern: Pattern
    settings: dict[str, bool | None]


class GitAttributes:
    """Reads the linguist and filter attributes from a snapshot's `.gitattributes` files."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._rules: dict[str, list[_AttributeRule]] = {}

    def get(self, path: str, attribute: str) -> bool | None:
        """Returns a file's attribute, or None if nothing sets it. The nearest file wins, and in it the last line."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for rule in reversed(self._rules_at("/".join([*parts[:depth], ".gitattributes"]))):
                # Unlike an ignore pattern, one that matches a folder says nothing of the files in it.
                if attribute in rule.settings and rule.pattern.names("/".join(parts[depth:])):
                    return rule.settings[attribute]
        return None

    def _rules_at(self, path: str) -> list[_AttributeRule]:
        if path not in self._snapshot.entries:
            return []
        if path not in self._rules:
            text = decode_document(self._snapshot.read(path) or b"")
            lines = [found for line in split_lines(text) if (found := _ATTRIBUTE_LINE.match(line))]
            self._rules[path] = list(filter(None, map(_attribute_rule, lines[-MAX_ATTRIBUTE_RULES:])))
        return self._rules[path]


def _attribute_rule(line: re.Match[str]) -> _AttributeRule | None:
    try:
        pattern = compile_pattern(line[1] or line[2])
    except ValueError:  # git passes over a malformed pattern too
        return None
    return _AttributeRule(pattern, dict(map(_attribute_setting, line[3].split()))) if pattern else None


def _attribute_setting(word: str) -> tuple[str, bool | None]:
    name, _, value = word.lstrip("-!").partition("=")
    return name, None if word[0] == "!" else word[0] != "-" and value != "false"
