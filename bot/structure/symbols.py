"""Finds where a name is defined, by searching for it and parsing only the likeliest files."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from bot.changes.content import is_binary
from bot.changes.snapshot import Snapshot, decode, read_each, within_budget
from bot.structure.generated import OriginDetector
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Excerpt
from bot.structure.paths import FileRole, is_test, role_of
from bot.structure.source import NAME, SourceFile, occurrences

_MAX_BYTES_READ = 30_000_000
_MAX_BYTES_PARSED = 2_000_000
_MAX_EXCERPT_LINES = 150
_MAX_DEFINITIONS = 10

_KEYWORD = re.compile(
    r"(?:\b(?:def|defp|class|func|function|fun|fn|type|struct|enum|union|trait|interface|record|module|sub|message"
    r"|table|define|macro_rules!)[ *]+(?:\w+[.:])*|^func \(.*\) |^(?:export |pub\S* )?(?:const|var|let|static) )$",
    re.IGNORECASE,
)
_DECLARED_BEFORE = re.compile(r"(?!\s*(?:return|await|new|else|import|from|use|if|case|raise|throw)\b)[^=(\"'/]*")
_DECLARED_AFTER = re.compile(r"[?!]?\s*(?:[({<:;]|=(?!=)|,?$)|\s+[\w*\[]")


def find_definitions(snapshot: Snapshot, name: str) -> list[Excerpt]:
    """Returns the definitions of `name`, the best first. It may be qualified, as in `Class.method` or `mod::f`."""
    words = NAME.findall(re.sub(r"<.*>|\([^()]*\)\s*$", "", name[:300]))
    if not words:
        return []
    *qualifiers, word = words
    found = [
        (_rank(source, definition, qualifiers), source, definition)
        for source in _defining_files(snapshot, word, qualifiers)
        for definition in source.by_name.get(word, ())
    ]
    found.sort(key=lambda item: item[0])
    # A qualifier that fits nothing may be a variable or a subclass, so then every definition is an answer.
    best = [item for item in found if item[0][0] == found[0][0][0]]
    return [definition_excerpt(source, definition) for _, source, definition in best[:_MAX_DEFINITIONS]]


def definition_excerpt(source: SourceFile, definition: Definition) -> Excerpt:
    end = min(definition.end, definition.line + _MAX_EXCERPT_LINES)
    rest = f", which goes on to line {definition.end}" if end < definition.end else ""
    return source.excerpt(max(definition.start, definition.line - 40), end, f"defines {definition.title}{rest}")


def definition_odds(text: str, name: str) -> int:
    """Guesses without parsing: 2 if a keyword introduces `name`, 1 if a line is shaped like its declaration, or 0."""
    odds = 0
    for _, before, after in occurrences(text, name):
        if _ends_in_keyword(before):
            return 2
        if not odds and _DECLARED_AFTER.match(after) and _may_declare(before, after):
            odds = 1
    return odds


@lru_cache(maxsize=4096)  # the pattern is slow, and most uses of a name begin alike
def _ends_in_keyword(before: str) -> bool:
    return _KEYWORD.search(before) is not None


def _may_declare(before: str, after: str) -> bool:
    if before.endswith("."):
        return re.match(r"\s*=\s*(?:async|function|\()", after) is not None
    return _DECLARED_BEFORE.fullmatch(before) is not None


def _defining_files(snapshot: Snapshot, word: str, qualifiers: Sequence[str]) -> Iterator[SourceFile]:
    mentions = snapshot.files_mentioning([word, *qualifiers[-1:]])
    qualified = mentions.get(qualifiers[-1], set()) if qualifiers else set()
    origins = OriginDetector(snapshot)

    def remoteness(path: str) -> tuple[bool, bool, bool]:
        return not (path in qualified or _in_module(path, qualifiers)), bool(origins.by_path(path)), is_test(path)

    paths = [path for path in mentions.get(word, ()) if role_of(path) not in (FileRole.PROSE, FileRole.DATA)]
    paths.sort(key=lambda path: (remoteness(path), path))
    read = read_each(snapshot, within_budget(snapshot, paths, _MAX_BYTES_READ))
    texts = {path: content for path, content in read if content and not is_binary(content)}
    odds = {path: definition_odds(decode(content), word) for path, content in texts.items()}
    likely = sorted((path for path in odds if odds[path]), key=lambda path: -odds[path])
    exact, remaining = 0, _MAX_BYTES_PARSED
    for path in likely:
        if len(texts[path]) > remaining:  # by its text, since a notebook's file may be far larger
            continue
        remaining -= len(texts[path])
        source = SourceFile(path, texts[path])
        if word in source.by_name:
            yield source
            exact += any(_qualifier_mismatch(path, definition, qualifiers) == 0 for definition in source.by_name[word])
        if exact >= _MAX_DEFINITIONS:
            return


def _rank(source: SourceFile, definition: Definition, qualifiers: Sequence[str]) -> tuple[int, bool, bool, bool]:
    mismatch = _qualifier_mismatch(source.path, definition, qualifiers)
    return (
        mismatch,
        is_test(source.path),
        definition.scope is DefinitionScope.LOCAL,
        definition.kind is DefinitionKind.FIELD,
    )


def _qualifier_mismatch(path: str, definition: Definition, qualifiers: Sequence[str]) -> int:
    """Returns 0 if the definition is all that the qualifiers ask for, and up to 3 the less it is."""
    if not qualifiers or definition.owner == qualifiers[-1]:
        return 0
    return 1 + bool(definition.owner) if _in_module(path, qualifiers) else 3


def _in_module(path: str, qualifiers: Sequence[str]) -> bool:
    return bool(qualifiers) and qualifiers[-1] in re.split(r"[/.]", path.replace("-", "_"))
