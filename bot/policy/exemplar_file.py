"""Reads `review-exemplars.yaml`. A bad entry is reported and skipped, and the others still count."""

from dataclasses import dataclass
from functools import cache

from pydantic import ValidationError

from bot.assets import asset
from bot.domain.problem import PolicyProblem
from bot.policy.config import Config
from bot.policy.document import Items, Node, Pairs, Text, is_blank, parse_document, plain
from bot.policy.exemplars import Exemplar
from bot.policy.places import CONFIG_PATH, EXEMPLARS_PATH
from bot.policy.problems import Fields, Problems
from bot.policy.spelling import exact, likely, listed, shown
from bot.policy.syntax import UnreadableError

KEYS = tuple(name for name in Exemplar.model_fields if name != "builtin")
_REQUIRED = tuple(name for name in KEYS if Exemplar.model_fields[name].is_required())
_ENTRY_SHAPE = f"Start each entry with `- id:`, and indent {listed(_REQUIRED[1:], 'and')} to line up with `id`."


@dataclass(frozen=True)
class ParsedExemplars:
    exemplars: tuple[Exemplar, ...] = ()
    problems: tuple[PolicyProblem, ...] = ()
    readable: bool = True


def parse_exemplars(content: bytes, path: str = EXEMPLARS_PATH) -> ParsedExemplars:
    problems = Problems(path)
    try:
        root = parse_document(content)
    except UnreadableError as error:
        problems.add_unreadable(error)
        return ParsedExemplars(problems=problems.in_order(), readable=False)
    exemplars: list[Exemplar] = []
    first_lines: dict[str, int] = {}
    for entry in _entries(root, problems):
        if not (exemplar := _read_entry(entry, problems)):
            continue
        line = (_id_of(entry) or entry).line
        if first := first_lines.get(exemplar.id.casefold()):
            problems.add(
                line, f"The id {shown(exemplar.id)} is used twice.", f"Rename this one or that on line {first}."
            )
        else:
            first_lines[exemplar.id.casefold()] = line
            exemplars.append(exemplar)
    return ParsedExemplars(tuple(exemplars), problems.in_order())


@cache
def builtin_exemplars() -> tuple[Exemplar, ...]:
    parsed = parse_exemplars(asset(f"exemplars/{EXEMPLARS_PATH}").read_bytes())
    return tuple(exemplar.model_copy(update={"builtin": True}) for exemplar in parsed.exemplars)


def _entries(root: Node, problems: Problems) -> tuple[Node, ...]:
    """From under `exemplars:`, or from the top level. A lone entry needs no dash."""
    if isinstance(root, Pairs) and (not _id_of(root) or any(exact(key.text, ["exemplars"]) for key, _ in root.pairs)):
        fields = problems.fields(root, ["exemplars"], "the exemplars file", _advise_at_top)
        if not fields:
            return ()
        _, root = fields["exemplars"]
    if isinstance(root, Items):
        return root.items
    return () if is_blank(root) else (root,)


def _id_of(entry: Node) -> Text | None:
    pairs = entry.pairs if isinstance(entry, Pairs) else ()
    return next((value for key, value in pairs if exact(key.text, ["id"]) and isinstance(value, Text)), None)


def _read_entry(entry: Node, problems: Problems) -> Exemplar | None:
    if not isinstance(entry, Pairs):
        problems.add(entry.line, f"The file holds {shown(plain(entry))} in place of an exemplar.", _ENTRY_SHAPE)
        return None
    name = _id_of(entry)
    where = f"exemplar {shown(name.text)}" if name and not is_blank(name) else "an exemplar"
    before = len(problems)
    fields = problems.fields(entry, KEYS, where, _advise_in_entry)
    _report_missing(entry, fields, where, problems)
    if "paths" in fields:
        problems.add_if_wrapped(fields["paths"][1], f"`paths` of {where}")
    exemplar = _validated(fields, where, problems)
    # A stray key skips the entry too: were it a misspelt `paths`, the exemplar would apply everywhere.
    return exemplar if len(problems) == before else None


def _report_missing(entry: Pairs, fields: Fields, where: str, problems: Problems) -> None:
    written = {likely(key.text, KEYS) for key, _ in entry.pairs}  # a misspelt key has been reported already
    if missing := [name for name in _REQUIRED if name not in written]:
        problems.add(entry.line, f"There is no {listed(missing)} in {where}.", _ENTRY_SHAPE)
    for name, (key, value) in fields.items():
        if name in _REQUIRED and is_blank(value):
            fix = f"Fill it in. {Exemplar.model_fields[name].description}"
            problems.add(key.line, f"In {where}, `{name}` is empty.", fix)


def _validated(fields: Fields, where: str, problems: Problems) -> Exemplar | None:
    values = {name: plain(value) for name, (_, value) in fields.items() if not is_blank(value)}
    for name in ("id", "verdict"):
        if isinstance(text := values.get(name), str):
            values[name] = text.strip()
    try:
        return Exemplar.model_validate(values)
    except ValidationError as invalid:
        for error in invalid.errors():
            if error["type"] != "missing":
                field, *index = error["loc"]
                _, node = fields[str(field)]
                at_fault = node.items[int(index[0])] if index and isinstance(node, Items) else node
                problems.add_invalid(at_fault.line, f"`{field}` of {where}", error)
        return None


def _advise_at_top(key: Text, value: Node) -> str:
    if exact(key.text, Config.model_fields):
        return f"Move it to `{CONFIG_PATH}`."
    if exact(key.text, KEYS):
        return "Indent it to line up with the `id` of its entry."
    if likely(key.text, ["exemplars"]) or isinstance(value, Items):
        return "Did you mean `exemplars`?"
    return "Remove it: the only key here is `exemplars`."


def _advise_in_entry(key: Text, value: Node) -> str:
    if meant := likely(key.text, KEYS):
        return f"Did you mean `{meant}`?"
    if isinstance(value, Pairs):
        return _ENTRY_SHAPE
    return f"Remove it, or use {listed(KEYS)}."
