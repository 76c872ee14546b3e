"""How much a name, by itself, tells."""

import re

CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct"})

_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[A-Za-z0-9]_[A-Za-z]")
_UBIQUITOUS = re.compile(
    # Keywords that a bracket can follow, and built-in functions and types.
    r"for|while|switch|catch|return|func|function|async|await|not|and|super|typeof|sizeof|import|pub|self|new|default"
    r"|len|cap|make|append|copy|delete|panic|min|max|print(ln|f)?|format|write(ln)?|vec|range|assert\w*|isinstance"
    r"|u?int\d*|float\d*|byte|bytes|bool|str|string|list|dict|set|tuple|any|object|array|promise|error|exception"
    r"|true|false|none|null|some|err|option|result|box|(hash|btree)(map|set)|path(buf)?"
    # Methods of the standard library's collections, strings and test tools.
    r"|map|filter|join|push|pop|get|iter|into(_iter)?|from|clone|collect|unwrap\w*|expect|and_then|map_err|display"
    r"|to_?(string|owned|be|equal)|as_(ref|str)|is_(empty|some|none)|includes|contains|keys|values|items|foreach"
    r"|equal|noerror|errorf|sprintf|(r?un|r)?lock",
    re.IGNORECASE,
)


def is_distinctive(name: str) -> bool:
    """Whether two uses of it are likely to mean the same thing, as with `parseHeader` and unlike `parse`."""
    return len(name) > 5 and _COMPOUND.search(name) is not None


def is_ubiquitous(name: str) -> bool:
    """Whether it is nearly always the language's own, so that searching for it costs much and finds little."""
    return _UBIQUITOUS.fullmatch(name) is not None
