"""Tell files that a tool wrote, or that were copied in, from the files that a team writes."""

import re

from bot.changes.snapshot import Snapshot
from bot.structure.attributes import Attributes
from bot.structure.languages import suffix_of
from bot.structure.paths import name_of

LOCK = "lock file"
VENDORED = "vendored"
GENERATED = "generated"
MINIFIED = "minified"

_LOCK = re.compile(
    r".+\.lock(file|b)?|(package-lock|npm-shrinkwrap|packages\.lock)\.json|pnpm-lock\.yaml|go(\.work)?\.sum"
    r"|Package\.resolved|\.terraform\.lock\.hcl|pylock(\.\w+)?\.toml"
)
_VENDORED = re.compile(
    r"(^|/)(node_modules|bower_components|site-packages|third[_-]?party|3rd[_-]?party|_vendor|vendored|Pods"
    r"|\.yarn/(releases|plugins|sdks)|(assets|static|public|js|lib)/vendors?)/"
    r"|^vendor/"
)
_MANIFESTS = ("go.mod", "composer.json", "Gemfile", "Cargo.toml", "package.json")
_SOURCE_MAP = re.compile(r"\.([cm]?js|css|d\.ts)\.map$")
_OUTPUT_FOLDER = re.compile(r"(^|/)(dist|build|out)/")
_BUNDLER_MARK = re.compile(rb"^//# sourceMappingURL=|^/\*{6}/ ", re.MULTILINE)
_BUNDLE_NAME = re.compile(r"[./-](min|bundle|chunk)\.\w+$")
_MINIFIABLE = frozenset({".js", ".mjs", ".cjs", ".css"})
_COMMENT = re.compile(rb"\s*(#|//|/\*|\*|--|<!--|;|%|\"\"\"|''')")
# The claim has to open its line, because documentation also speaks of generated things.
_SAYS_GENERATED = re.compile(
    rb"^[^\w`\n]*(?:(?:do not edit|warning|note)\W+)*"
    rb"(?:(?P<plainly>@generated|<auto-?generated|this (?:file|code) (?:is|was|has been) (?:auto\w*[- ]?)?@?generated)"
    rb"|(?:code |file )?(?:auto\w*[- ]?)?generated\b)",
    re.IGNORECASE | re.MULTILINE,
)
_SAYS_HANDS_OFF = re.compile(rb"(?:do not|don't|not be) (?:manually )?(?:edit|modif)", re.IGNORECASE)


class Origins:
    """Each answer is a reason to skip the file, or None. Attributes come from the `trusted` snapshot alone."""

    def __init__(self, trusted: Snapshot) -> None:
        self._trusted = trusted
        self._attributes = Attributes(trusted)

    def by_path(self, path: str) -> str | None:
        generated = self._attributes.get(path, "linguist-generated")
        vendored = self._attributes.get(path, "linguist-vendored")
        if generated is not False and _LOCK.fullmatch(name_of(path)):
            return LOCK
        if vendored or (vendored is None and self._in_vendor_folder(path)):
            return VENDORED
        if generated or (generated is None and _SOURCE_MAP.search(path)):
            return GENERATED
        return None

    def by_content(self, path: str, content: bytes | None) -> str | None:
        """`content` is None for a file too large to hold."""
        if self._attributes.get(path, "linguist-generated") is False:
            return None
        if suffix_of(path) in _MINIFIABLE and _is_minified(path, content):
            return MINIFIED
        if content and (_has_generated_header(content) or _is_bundler_output(path, content)):
            return GENERATED
        return None

    def _in_vendor_folder(self, path: str) -> bool:
        if _VENDORED.search(path):
            return True
        # Deeper in a project, "vendor" is as likely to be a word of its own trade.
        project, found, _ = path.partition("/vendor/")
        return bool(found) and any(f"{project}/{manifest}" in self._trusted.entries for manifest in _MANIFESTS)


def _has_generated_header(content: bytes) -> bool:
    """Only the comments above the first line of code count: further down, a generator may quote its own header."""
    header = []
    for line in content[:4096].removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        if line.strip() and not _COMMENT.match(line) and not line.startswith((b"<?", b" ", b"\t")):
            break
        header.append(line)
    text = b"\n".join(header)
    return any(claim["plainly"] or _SAYS_HANDS_OFF.search(text) for claim in _SAYS_GENERATED.finditer(text))


def _is_bundler_output(path: str, content: bytes) -> bool:
    if not _OUTPUT_FOLDER.search(path):
        return False
    return _BUNDLER_MARK.search(content[:1024] + b"\n" + content[-1024:]) is not None


def _is_minified(path: str, content: bytes | None) -> bool:
    named = _BUNDLE_NAME.search(f"/{path}") is not None
    if content is None:
        return named or _OUTPUT_FOLDER.search(path) is not None
    lengths = [len(line) for line in content.split(b"\n") if len(line) > 1000 or not _COMMENT.match(line)]
    lengths = [length for length in lengths if length]
    if named:
        return len(lengths) == 1 or sum(lengths) > 150 * len(lengths)
    # Counted by lines, so that one enormous line does not hide the ordinary ones around it.
    return sum(lengths) > 10_000 and 2 * sum(length > 250 for length in lengths) > len(lengths)
