"""Reads `keeneye.yaml`, keeping every value that is good.

The gate is salvaged from the text of a broken file, so that a typing mistake cannot open it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from pydantic import ValidationError

from bot.domain.finding import Severity
from bot.domain.gates import strictest
from bot.domain.report import PolicyProblem, StructureLimits
from bot.domain.text import decode_document
from bot.policy.config import GATE_LEVELS, CiConfig, Config, OrganisationConfig, Override
from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH
from bot.policy.values import EVERY_PATH, close_match, exact_match, list_words, means_no, means_yes, show_value
from bot.policy.yaml_reader import (
    ProblemCollector,
    UnreadablePolicyError,
    YamlList,
    YamlMapping,
    YamlNode,
    YamlScalar,
    is_blank,
    keys_within,
    parse_document,
    to_plain,
)

GATE_KEYS = ("fail_on", "strict")

# A key, then its value: the rest of the line, and a list below it.
_KEY_AND_VALUE = re.compile(
    r"""\b([a-z][\w-]{2,24}(?: on)?)["']?[ \t]*[:=](?=(.{0,80}(?:\n[ \t]{0,40}-.{0,80}){0,4}))""", re.I
)


def salvage_gate(text: str) -> Config:
    """The defaults, with the strictest gate that the text asks for outside its comments."""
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


KEYS = tuple(Config.model_fields)
ORGANISATION_KEYS = tuple(OrganisationConfig.model_fields)
MAX_CONFIG_BYTES = 50_000
MAX_OVERRIDES = 100

_SECTIONS = {"structure": tuple(StructureLimits.model_fields), "ci": tuple(CiConfig.model_fields)}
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
_REJECTED = object()

C = TypeVar("C", bound=Config, covariant=True)
_Embed = Callable[[object], object]
"""Makes a whole config out of one value, by putting it where it was written."""


@dataclass(frozen=True)
class ParsedConfig(Generic[C]):
    config: C
    """Every good value. What is in doubt is salvaged from the text."""
    problems: tuple[PolicyProblem, ...] = ()
    in_doubt: tuple[str, ...] = ()
    """The keys that should come from the last good config: all of them if the file is unreadable, else the gate's."""

    @property
    def ok(self) -> bool:
        """Whether it can serve as the last good config. A problem that leaves the gate alone does not stop it."""
        return not self.in_doubt

    @property
    def readable(self) -> bool:
        return self.in_doubt != tuple(type(self.config).model_fields)

    def with_fallback(self, last_good: Config) -> C:
        """A key in doubt that `last_good` does not set is not set here either, so an organisation's default holds."""
        values = {key: getattr(self.config, key) for key in self.config.model_fields_set - {*self.in_doubt}}
        values |= {key: getattr(last_good, key) for key in last_good.model_fields_set & {*self.in_doubt}}
        return type(self.config)().model_copy(update=values)


def parse_config(content: bytes, path: str = CONFIG_PATH) -> ParsedConfig[Config]:
    return parse_as(Config, content, path)


def parse_as(model: type[C], content: bytes, path: str) -> ParsedConfig[C]:
    keys = tuple(model.model_fields)
    problems = ProblemCollector(path)
    try:
        root = _as_pairs(parse_document(content, MAX_CONFIG_BYTES))
    except UnreadablePolicyError as error:
        problems.add_unreadable(error)
        parsed = ParsedConfig(model(), problems.in_order(), in_doubt=keys)
        return replace(parsed, config=parsed.with_fallback(_salvaged(content)))
    values = _read_section(root, "", problems, keys)
    in_doubt = _gate_keys_in_doubt(root, values)
    if "enforce" in keys and _is_enforce_in_doubt(root):
        in_doubt += ("enforce",)
    if (overrides := _value_of(root, "overrides")) and not _read_overrides(overrides, values, problems):
        in_doubt += ("overrides",)
    parsed = ParsedConfig(model.model_validate(values), problems.in_order(), in_doubt)
    if parsed.ok:
        return parsed
    salvaged = _salvaged(content)
    if "overrides" in in_doubt and salvaged.fail_on:  # which paths it was meant for is not known
        salvaged = salvaged.model_copy(update={"overrides": (Override(paths=EVERY_PATH, fail_on=salvaged.fail_on),)})
    return replace(parsed, config=parsed.with_fallback(salvaged))


def _as_pairs(root: YamlNode) -> YamlMapping:
    if is_blank(root):
        return YamlMapping(root.line, ())
    if not isinstance(root, YamlMapping):
        cause = f"The file holds {show_value(to_plain(root))} in place of settings."
        raise UnreadablePolicyError(root.line, cause, "Write each as `key: value`, with a space and no leading dash.")
    return root


def _salvaged(content: bytes) -> Config:
    return salvage_gate(decode_document(content[:MAX_CONFIG_BYTES]))


def _gate_keys_in_doubt(root: YamlMapping, values: dict[str, object]) -> tuple[str, ...]:
    """Those that are written badly, twice, misspelt or at the wrong depth."""
    overrides = _value_of(root, "overrides")
    elsewhere = YamlMapping(root.line, tuple(pair for pair in root.pairs if pair[1] is not overrides))
    written = [close_match(key.text, GATE_KEYS) for key in keys_within(elsewhere)]
    blank = {exact_match(key.text, GATE_KEYS) for key, value in root.pairs if is_blank(value)}
    doubted = tuple(key for key in GATE_KEYS if written.count(key) > int(key in values or key in blank))
    stray_overrides = any(close_match(key.text, ["overrides"]) for key in keys_within(elsewhere))
    return (*doubted, "overrides") if stray_overrides else doubted


def _is_enforce_in_doubt(root: YamlMapping) -> bool:
    """Whether it is written badly, twice, misspelt or at the wrong depth."""
    written, value = (
        sum(bool(close_match(key.text, ["enforce"])) for key in keys_within(root)),
        _value_of(root, "enforce"),
    )
    return written > 0 if value is None else written > 1 or _error({"enforce": to_plain(value)}) is not None


def _value_of(node: YamlMapping, name: str) -> YamlNode | None:
    return next((value for key, value in node.pairs if exact_match(key.text, [name])), None)


def _read_overrides(node: YamlNode, values: dict[str, object], problems: ProblemCollector) -> bool:
    """Adds the good ones to `values`. False if a mistake among them may bear on a gate."""
    if is_blank(node):
        return True
    if isinstance(node, YamlScalar):
        fix = "Write each as `- paths: [payments/]`, with its settings indented below."
        problems.add(node.line, f"`overrides` holds {show_value(node.text)} in place of a list.", fix)
        return False
    items = node.items if isinstance(node, YamlList) else (node,)
    if len(items) > MAX_OVERRIDES:
        problems.add(node.line, f"There are more than {MAX_OVERRIDES} `overrides`.", "Merge those that set the same.")
        return False
    read = [_read_override(item, problems) for item in items]
    values["overrides"] = [override for override, _ in read if override]
    return all(sound for _, sound in read)


def _read_override(node: YamlNode, problems: ProblemCollector) -> tuple[dict[str, object] | None, bool]:
    """Its good values, and whether its gate is beyond doubt."""
    if not isinstance(node, YamlMapping):
        fix = "Write `- paths: [payments/]`, with its settings indented below."
        problems.add(node.line, f"`overrides` lists {show_value(to_plain(node))} in place of settings.", fix)
        return None, False
    before = len(problems)
    fields = problems.fields(node, _OVERRIDE_KEYS, "an override", _advise_override)
    written = {name: value for name, (_, value) in fields.items() if not is_blank(value)}
    keys_are_right = len(problems) == before
    values: dict[str, object] = {}
    for name, value in written.items():
        good = _good_item(value, partial(_in_override, name), f"an override's `{name}`", problems)
        if good is not _REJECTED:
            values[name] = good
    if keys_are_right and not (written.keys() - {"paths"}):
        fix = f"Write {list_words(_OVERRIDE_KEYS[1:])} below `paths`, indented as far."
        problems.add(node.line, "This override sets nothing.", fix)
        return None, False
    if keys_are_right and not values.get("paths", "paths" in written):
        problems.add(node.line, "This override has no `paths`.", "Add them, with one dash for the whole override.")
    usable = bool(values.get("paths"))
    sound = keys_are_right and ("fail_on" not in written or (usable and "fail_on" in values))
    return values if usable else None, sound


def _in_override(name: str, value: object) -> object:
    return {"overrides": [{"paths": [], name: value}]}


def _advise_override(key: YamlScalar, value: YamlNode) -> str:
    if meant := close_match(key.text, _OVERRIDE_KEYS) or (
        exact_match(key.text, ("files", "folder", "folders")) and "paths"
    ):
        return f"Did you mean `{meant}`?"
    return f"An override takes only {list_words(_OVERRIDE_KEYS, 'and')}."


def _read_section(
    node: YamlMapping, section: str, problems: ProblemCollector, keys: tuple[str, ...]
) -> dict[str, object]:
    where = f"`{section}`" if section else "the config"
    values: dict[str, object] = {}
    fields = problems.fields(node, keys, where, partial(_advise, section, keys))
    for name, (key, value) in fields.items():
        if is_blank(value) or name == "overrides":
            continue
        if name not in _SECTIONS:
            label = f"`{section}.{name}`" if section else f"`{name}`"
            values[name] = _good_part(value, partial(_placed, section, name), label, problems)
        elif isinstance(value, YamlMapping):
            values[name] = _read_section(value, name, problems, _SECTIONS[name])
        else:
            fix = f"Indent {list_words(_SECTIONS[name])} under it, each as `key: value`."
            problems.add(key.line, f"`{name}` holds {show_value(to_plain(value))} in place of settings.", fix)
    return {name: value for name, value in values.items() if value is not _REJECTED}


def _placed(section: str, name: str, value: object) -> object:
    return {section: {name: value}} if section else {name: value}


def _good_part(node: YamlNode, place: _Embed, where: str, problems: ProblemCollector) -> object:
    """Where a setting takes a list or a mapping, its parts are tried one by one, so a bad part costs only itself."""
    if isinstance(node, YamlList) and not _error(place([])):
        items = (_good_item(item, lambda value: place([value]), where, problems) for item in node.items)
        return [item for item in items if item is not _REJECTED]
    if isinstance(node, YamlMapping) and not _error(place({})):
        return _good_pairs(node, place, where, problems)
    return _good_item(node, place, where, problems)


def _good_pairs(node: YamlMapping, place: _Embed, where: str, problems: ProblemCollector) -> dict[str, object]:
    good: dict[str, object] = {}
    for key, value in node.pairs:
        if key.text in good:
            problems.add(key.line, f"{show_value(key.text)} appears twice in {where}.", "Merge the two.")
        elif _good_item(key, lambda name: place({name: None}), where, problems) is not _REJECTED:
            good[key.text] = _good_part(value, partial(_placed_under, place, key.text), where, problems)
    return {name: value for name, value in good.items() if value is not _REJECTED}


def _placed_under(place: _Embed, name: str, value: object) -> object:
    return place({name: value})


def _good_item(node: YamlNode, place: _Embed, where: str, problems: ProblemCollector) -> object:
    if problems.add_if_wrapped(node, where):
        return _REJECTED
    value = to_plain(node)
    if error := _error(place(value)):
        problems.add_invalid(node.line, where, error.errors()[0])
        return _REJECTED
    return value


def _error(config: object) -> ValidationError | None:
    try:
        OrganisationConfig.model_validate(config)
    except ValidationError as error:
        return error
    return None


def _advise(section: str, keys: tuple[str, ...], key: YamlScalar, value: YamlNode) -> str:
    if not section and (meant := close_match(key.text, keys[len(KEYS) :])):
        return f"Did you mean `{meant}`?"
    if other := exact_match(key.text, _KEYS_OF_OTHER_TOOLS):
        return _KEYS_OF_OTHER_TOOLS[other]
    meant = close_match(key.text.rpartition(".")[2], _SECTION_OF)
    if meant is None:
        if inner := next((name for each in keys_within(value) if (name := exact_match(each.text, _SECTION_OF))), None):
            return f"Remove this level: `{inner}` belongs {_home(inner)}."
        return f"Remove it, or use {list_words(keys)}."
    if _SECTION_OF[meant] == section:
        return f"Did you mean `{meant}`?"
    return f"`{meant}` belongs {_home(meant)}."


def _home(key: str) -> str:
    return f"under `{_SECTION_OF[key]}:`, indented" if _SECTION_OF[key] else "at the top level, not indented"
