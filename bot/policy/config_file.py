"""Reads `keeneye.yaml`, keeping every value that is good.

The gate is salvaged from the text of a broken file, so that a typing mistake cannot open it.
"""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import MappingNode, Node, ScalarNode, SequenceNode

from bot.domain.finding import Severity
from bot.domain.gates import strictest
from bot.domain.report import PolicyProblem
from bot.domain.text import decode_document
from bot.policy.config import GATE_LEVELS, Config, OrganisationConfig, Override
from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH
from bot.policy.values import EVERY_PATH, close_match, exact_match, list_words, means_no, means_yes, show_value
from bot.policy.yaml_reader import (
    ProblemCollector,
    UnreadablePolicyError,
    is_blank,
    keys_within,
    line_of,
    node_at,
    parse_document,
    to_plain,
    value_of,
)

GATE_KEYS = ("fail_on", "strict")
"""The settings that are salvaged from a broken file."""

# A key, then its value: the rest of the line, and a list below it.
_KEY_AND_VALUE = re.compile(
    r"""\b([a-z][\w-]{2,24}(?: on)?)["']?[ \t]*[:=](?=(.{0,80}(?:\n[ \t]{0,40}-.{0,80}){0,4}))""", re.I
)

KEYS = tuple(Config.model_fields)
MAX_CONFIG_BYTES = 50_000
MAX_OVERRIDES = 100

_SECTIONS = {key: tuple(type(default).model_fields) for key, default in Config() if isinstance(default, BaseModel)}
_OVERRIDE_KEYS = tuple(Override.model_fields)
_SECTION_OF = dict.fromkeys(KEYS, "") | {key: section for section, keys in _SECTIONS.items() for key in keys}
_KEYS_OF_OTHER_TOOLS = {
    "exemplars": f"Move it to `{EXEMPLARS_PATH}`.",
    **dict.fromkeys(("instructions", "custom_instructions", "rules", "prompt"), "Write instructions in `REVIEW.md`."),
    **dict.fromkeys(("exclude", "skip_files", "skip_paths", "path_filters"), "Did you mean `ignore`?"),
    **dict.fromkeys(("paths", "folders", "files"), "A folder's settings go in a list under `overrides:`."),
    **dict.fromkeys(
        ("enforce", "share_with_public"),
        "Set it in `keeneye.yaml` at the root of an organisation's `.keeneye` repository.",
    ),
    "ignore_authors": "Did you mean `skip_authors`?",
}

C = TypeVar("C", bound=Config, covariant=True)


@dataclass(frozen=True)
class ParsedConfig(Generic[C]):
    config: C
    """Every good value. What is in doubt is salvaged from the text."""
    problems: tuple[PolicyProblem, ...] = ()
    doubtful_keys: tuple[str, ...] = ()
    """The keys that should come from the last good config: all of them if the file is unreadable, else the gate's."""

    @property
    def ok(self) -> bool:
        """Whether it can serve as the last good config. A problem that leaves the gate alone does not stop it."""
        return not self.doubtful_keys

    @property
    def readable(self) -> bool:
        return self.doubtful_keys != tuple(type(self.config).model_fields)

    def with_fallback(self, last_good: Config) -> C:
        """Returns the config with its doubtful keys taken from `last_good`.

        One that `last_good` does not set is not set here either, so an organisation's default holds.
        """
        values = {key: getattr(self.config, key) for key in self.config.model_fields_set - {*self.doubtful_keys}}
        values |= {key: getattr(last_good, key) for key in last_good.model_fields_set & {*self.doubtful_keys}}
        return type(self.config)().model_copy(update=values)


def parse_config(content: bytes) -> ParsedConfig[Config]:
    return parse_as(Config, content, CONFIG_PATH)


def parse_as(model: type[C], content: bytes, path: str) -> ParsedConfig[C]:
    keys = tuple(model.model_fields)
    problems = ProblemCollector(path)
    try:
        root = _as_mapping(parse_document(content, MAX_CONFIG_BYTES))
    except UnreadablePolicyError as error:
        problems.add_unreadable(error)
        parsed = ParsedConfig(model(), problems.in_order(), doubtful_keys=keys)
        return replace(parsed, config=parsed.with_fallback(_salvage_gate(content)))
    if root is None:
        return ParsedConfig(model())
    values = _read_section(root, "", problems, keys)
    doubtful_keys = _gate_keys_in_doubt(root, values)
    if "enforce" in keys and _is_enforce_in_doubt(root):
        doubtful_keys += ("enforce",)
    if (overrides := value_of(root, "overrides")) and not _read_overrides(overrides, values, problems):
        doubtful_keys += ("overrides",)
    parsed = ParsedConfig(model.model_validate(values), problems.in_order(), doubtful_keys)
    if parsed.ok:
        return parsed
    salvaged = _salvage_gate(content)
    if "overrides" in doubtful_keys and salvaged.fail_on:  # which paths it was meant for is not known
        salvaged = salvaged.model_copy(update={"overrides": (Override(paths=EVERY_PATH, fail_on=salvaged.fail_on),)})
    return replace(parsed, config=parsed.with_fallback(salvaged))


def _as_mapping(root: Node | None) -> MappingNode | None:
    if root is not None and not isinstance(root, MappingNode):
        cause = f"The file holds {show_value(to_plain(root))} in place of settings."
        raise UnreadablePolicyError(
            line_of(root), cause, "Write each as `key: value`, with a space and no leading dash."
        )
    return root


def _read_section(
    node: MappingNode, section: str, problems: ProblemCollector, keys: tuple[str, ...]
) -> dict[str, object]:
    where = f"`{section}`" if section else "the config"
    values: dict[str, object] = {}
    fields = problems.fields(node, keys, where, partial(_advise, section, keys))
    for name, (key, value) in fields.items():
        if is_blank(value) or name == "overrides":
            continue
        if name not in _SECTIONS:
            setting = f"{section}.{name}" if section else name
            values[name] = _good_value(value, OrganisationConfig, setting, f"`{setting}`", problems)
        elif isinstance(value, MappingNode):
            values[name] = _read_section(value, name, problems, _SECTIONS[name])
        else:
            fix = f"Indent {list_words(_SECTIONS[name])} under it, each as `key: value`."
            problems.add(line_of(key), f"`{name}` holds {show_value(to_plain(value))} in place of settings.", fix)
    return {name: value for name, value in values.items() if value is not None}


def _read_overrides(node: Node, values: dict[str, object], problems: ProblemCollector) -> bool:
    """Adds the good overrides to `values`. Returns False if a mistake among them may bear on a gate."""
    if is_blank(node):
        return True
    if isinstance(node, ScalarNode):
        fix = "Write each as `- paths: [payments/]`, with its settings indented below."
        problems.add(line_of(node), f"`overrides` holds {show_value(node.value)} in place of a list.", fix)
        return False
    items = node.value if isinstance(node, SequenceNode) else (node,)
    if len(items) > MAX_OVERRIDES:
        problems.add(
            line_of(node), f"There are more than {MAX_OVERRIDES} `overrides`.", "Merge those that set the same."
        )
        return False
    read = [_read_override(item, problems) for item in items]
    values["overrides"] = [override for override, _ in read if override]
    return all(sound for _, sound in read)


def _read_override(node: Node, problems: ProblemCollector) -> tuple[dict[str, object] | None, bool]:
    """Returns an override's good values, and whether its gate is beyond doubt."""
    if not isinstance(node, MappingNode):
        fix = "Write `- paths: [payments/]`, with its settings indented below."
        problems.add(line_of(node), f"`overrides` lists {show_value(to_plain(node))} in place of settings.", fix)
        return None, False
    before = len(problems)
    fields = problems.fields(node, _OVERRIDE_KEYS, "an override", _advise_override)
    written = {name: value for name, (_, value) in fields.items() if not is_blank(value)}
    keys_are_right = len(problems) == before
    values: dict[str, object] = {}
    for name, value in written.items():
        good = _good_value(value, Override, name, f"an override's `{name}`", problems)
        if good is not None and good == to_plain(value):  # with only some of its paths, it would gate too little
            values[name] = good
    if keys_are_right and not (written.keys() - {"paths"}):
        fix = f"Write {list_words(_OVERRIDE_KEYS[1:])} below `paths`, indented as far."
        problems.add(line_of(node), "This override sets nothing.", fix)
        return None, False
    if keys_are_right and not values.get("paths", "paths" in written):
        problems.add(line_of(node), "This override has no `paths`.", "Add them, with one dash for the whole override.")
    usable = bool(values.get("paths"))
    sound = keys_are_right and ("fail_on" not in written or (usable and "fail_on" in values))
    return values if usable else None, sound


def _good_value(node: Node, model: type[BaseModel], setting: str, where: str, problems: ProblemCollector) -> object:
    """Returns a setting's value without its bad parts, each of which is reported, or None if all of it is bad."""
    if problems.add_if_wrapped(node, where):
        return None
    node = _well_written(node, where, problems)
    bad: set[Node] = set()
    for error in _errors(model, setting, to_plain(node)):
        if (part := node_at(node, error["loc"][setting.count(".") + 1 :])) not in bad:
            bad.add(part)
            problems.add_invalid(line_of(part), where, error)
    bad |= set(_lists_with_exclusion_in(bad, node))
    return None if node in bad else to_plain(node, without=bad)


def _lists_with_exclusion_in(bad: set[Node], node: Node) -> Iterator[Node]:
    """Yields the lists of patterns with a bad `!` entry. Without it, the rest would match more than was meant."""
    if isinstance(node, SequenceNode) and any(item in bad and _is_exclusion(item) for item in node.value):
        yield node
    elif isinstance(node, SequenceNode | MappingNode):
        for child in node.value if isinstance(node, SequenceNode) else (value for _, value in node.value):
            yield from _lists_with_exclusion_in(bad, child)


def _is_exclusion(node: Node) -> bool:
    """Whether it is a `!` pattern, or holds one that YAML joined to the line above."""
    return isinstance(node.value, str) and re.search(r"""(?:^| - ["']?)!.""", node.value) is not None


def _well_written(node: Node, where: str, problems: ProblemCollector) -> Node:
    """Copies the node without what pydantic would not notice: repeated keys, and lines that YAML joined into one."""
    kept = copy(node)
    if isinstance(node, SequenceNode):
        wrapped = [item for item in node.value if problems.add_if_wrapped(item, where)]
        items = [_well_written(item, where, problems) for item in node.value if item not in wrapped]
        kept.value = [] if any(map(_is_exclusion, wrapped)) else items
    elif isinstance(node, MappingNode):
        pairs = {}
        for key, value in node.value:
            if key.value in pairs:
                problems.add(line_of(key), f"{show_value(key.value)} appears twice in {where}.", "Merge the two.")
            elif not problems.add_if_wrapped(value, where):
                pairs[key.value] = key, _well_written(value, where, problems)
        kept.value = list(pairs.values())
    return kept


def _errors(model: type[BaseModel], setting: str, value: object) -> list[ErrorDetails]:
    """Validates one setting, given by its dotted name, apart from the others."""
    for key in reversed(setting.split(".")):
        value = {key: value}
    try:
        model.model_validate(value)
    except ValidationError as invalid:
        return [error for error in invalid.errors() if error["type"] != "missing"]
    return []


def _gate_keys_in_doubt(root: MappingNode, values: dict[str, object]) -> tuple[str, ...]:
    """Lists the gate's keys that are written badly, twice, misspelt or at the wrong depth."""
    overrides = value_of(root, "overrides")
    elsewhere = [
        each.value for key, value in root.value if value is not overrides for each in (key, *keys_within(value))
    ]
    written = [close_match(key, GATE_KEYS) for key in elsewhere]
    blank = {exact_match(key.value, GATE_KEYS) for key, value in root.value if is_blank(value)}
    doubted = tuple(key for key in GATE_KEYS if written.count(key) > int(key in values or key in blank))
    stray_overrides = any(close_match(key, ["overrides"]) for key in elsewhere)
    return (*doubted, "overrides") if stray_overrides else doubted


def _is_enforce_in_doubt(root: MappingNode) -> bool:
    """Whether `enforce` is written badly, twice, misspelt or at the wrong depth."""
    written = sum(bool(close_match(key.value, ["enforce"])) for key in keys_within(root))
    if (value := value_of(root, "enforce")) is None:
        return written > 0
    return written > 1 or bool(_errors(OrganisationConfig, "enforce", to_plain(value)))


def _salvage_gate(content: bytes) -> Config:
    """Returns the defaults, with the strictest gate that the file's text asks for outside its comments."""
    text = decode_document(content[:MAX_CONFIG_BYTES])
    said: dict[str | None, list[list[str]]] = {}
    for key, value in _KEY_AND_VALUE.findall(re.sub(r"#.*", "", text)):
        own_value = re.split(r"""[\w"'-]+\s*:""", value)[0]  # on a one-line file, up to the next key
        said.setdefault(close_match(key, GATE_KEYS), []).append(re.findall(r"[^\W_]+", own_value))
    strict = any(means_yes(word) for words in said.get("strict", []) for word in words)
    found = {"fail_on": strictest(map(_level_in, said.get("fail_on", []))), "strict": strict}
    return Config.model_validate({key: value for key, value in found.items() if value})


def _level_in(words: list[str]) -> Severity | None:
    named = [GATE_LEVELS[name] for word in set(words) if (name := close_match(word, GATE_LEVELS))]
    if level := strictest(named):
        return level
    if named or not words or any(map(means_no, words)):
        return None
    return Severity.CRITICAL  # `true` or `high` asks for some gate, and every gate stops a critical


def _advise_override(key: ScalarNode, value: Node) -> str:
    if meant := close_match(key.value, _OVERRIDE_KEYS) or (
        exact_match(key.value, ("files", "folder", "folders")) and "paths"
    ):
        return f"Did you mean `{meant}`?"
    return f"An override takes only {list_words(_OVERRIDE_KEYS, 'and')}."


def _advise(section: str, keys: tuple[str, ...], key: ScalarNode, value: Node) -> str:
    if not section and (meant := close_match(key.value, keys[len(KEYS) :])):
        return f"Did you mean `{meant}`?"
    if other := exact_match(key.value, _KEYS_OF_OTHER_TOOLS):
        return _KEYS_OF_OTHER_TOOLS[other]
    meant = close_match(key.value.rpartition(".")[2], _SECTION_OF)
    if meant is None:
        if inner := next((name for each in keys_within(value) if (name := exact_match(each.value, _SECTION_OF))), None):
            return f"Remove this level: `{inner}` belongs {_home(inner)}."
        return f"Remove it, or use {list_words(keys)}."
    if _SECTION_OF[meant] == section:
        return f"Did you mean `{meant}`?"
    return f"`{meant}` belongs {_home(meant)}."


def _home(key: str) -> str:
    return f"under `{_SECTION_OF[key]}:`, indented" if _SECTION_OF[key] else "at the top level, not indented"
