"""Configuration files as plain data, where a broken file or a value of the wrong shape reads as nothing."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

UNKNOWN = "\0"
"""Stands in for text that only a real run would know. No path, name or command holds it."""

MAX_DEPTH = 40
MAX_NODES = 50_000
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_JSON_STRING = r'("(?:\\.|[^"\\])*+"?)'


@lru_cache(maxsize=64)
def parse(path: str, text: str) -> dict[str, Any]:
    """The file's top-level mapping, in the format that its name suggests. It is shared: never change it."""
    parsers: dict[str, Callable[[str], object]] = {"yml": _yaml, "yaml": _yaml, "json": _json, "toml": _toml}
    try:
        return mapping(parsers.get(path.rpartition(".")[2], _ini)(text))
    # ruamel asserts, rather than raises, on a `%YAML` version that it does not know.
    except (YAMLError, configparser.Error, ValueError, RecursionError, OverflowError, AssertionError):
        return {}


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = mapping(value).get(key)
    return value


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """A list, also where one value stands for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def string(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value).encode(errors="replace").decode()  # an escape can spell half a surrogate pair
    return "" if value is None else UNKNOWN


def strings(value: object) -> list[str]:
    return [string(item) for item in items(value)]


def listed(value: object) -> list[str]:
    """A list that may also be written, as in INI files and options, with commas or white space."""
    return [part for item in strings(value) for part in item.replace(",", " ").split()]


def _yaml(text: str) -> object:
    reader = YAML(typ="base", pure=True)
    reader.max_depth = MAX_DEPTH
    reader.composer.warn_double_anchors = False
    root = reader.compose(text)
    return root and _plain(root, iter(range(MAX_NODES)), 0)


def _plain(node: Node, budget: Iterator[int], depth: int) -> Any:
    """Each use of an anchor is paid for again, so aliases cannot multiply. Numbers stay text: 3.10 is not 3.1."""
    if next(budget, None) is None or depth > MAX_DEPTH:
        raise ValueError("the aliases expand too far")
    if isinstance(node, SequenceNode):
        return [_plain(child, budget, depth + 1) for child in node.value]
    if isinstance(node, MappingNode):
        own = {string(key.value): _plain(child, budget, depth + 1) for key, child in node.value}
        merged = reversed(items(own.pop("<<", None)))
        return {key: value for source in merged for key, value in mapping(source).items()} | own
    if getattr(node, "style", None) or len(node.value) > len("false"):
        return node.value
    return _CONSTANTS.get(node.value.lower(), node.value)


def _json(text: str) -> object:
    """With the comments and trailing commas that tsconfig.json allows."""
    text = re.sub(_JSON_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", r"\1", text, flags=re.DOTALL)
    return json.loads(re.sub(_JSON_STRING + r"|,(?=\s*+[\]}])", r"\1", text))


def _toml(text: str) -> object:
    if any(line.count(".") > 500 for line in text.split("\n")):
        raise ValueError("tomllib takes quadratic time on a long dotted key")
    return tomllib.loads(text)


def _ini(text: str) -> object:
    if any(len(line) > 2000 for line in text.split("\n")):
        raise ValueError("configparser takes quadratic time on a long line")
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}
