"""Reads a file of exemplars or knowledge entries. A bad entry is reported and skipped, and the others count."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import MappingNode, Node, ScalarNode, SequenceNode

from bot.domain.report import PolicyProblem
from bot.policy.config import Config
from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH, KNOWLEDGE_PATH
from bot.policy.values import close_match, exact_match, list_words, means_no, means_yes, show_value
from bot.policy.yaml_reader import (
    Fields,
    ProblemCollector,
    UnreadablePolicyError,
    is_blank,
    line_of,
    node_at,
    parse_document,
    to_plain,
    value_of,
)

_FILE_OF_LIST = {"exemplars": EXEMPLARS_PATH, "knowledge": KNOWLEDGE_PATH}


class PolicyEntry(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str = Field(description="A short name. An entry replaces a built-in one with the same id.")


E = TypeVar("E", bound=PolicyEntry, covariant=True)


@dataclass(frozen=True)
class ParsedEntries(Generic[E]):
    entries: tuple[E, ...] = ()
    problems: tuple[PolicyProblem, ...] = ()
    readable: bool = True


@dataclass(frozen=True)
class EntryFile(Generic[E]):
    """One kind of file, and how to read it."""

    model: type[E]
    top_key: str
    noun: str
    """What messages call an entry, after `an`."""
    lists: tuple[str, ...]
    """The keys whose values are lists, never prose."""
    verbatim: tuple[str, ...] = ()
    """The keys whose leading and trailing space matters."""

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(name for name in self.model.model_fields if name != "builtin")

    def parse(self, content: bytes, path: str) -> ParsedEntries[E]:
        problems = ProblemCollector(path)
        try:
            root = parse_document(content)
        except UnreadablePolicyError as error:
            problems.add_unreadable(error)
            return ParsedEntries(problems=problems.in_order(), readable=False)
        entries: list[E] = []
        first_lines: dict[str, int] = {}
        for node in self._nodes(root, problems) if root else ():
            if not (entry := self._read_entry(node, problems)):
                continue
            line = line_of(_id_of(node) or node)
            if first := first_lines.get(entry.id.casefold()):
                fix = f"Rename this one or that on line {first}."
                problems.add(line, f"The id {show_value(entry.id)} is used twice.", fix)
            else:
                first_lines[entry.id.casefold()] = line
                entries.append(entry)
        return ParsedEntries(tuple(entries), problems.in_order())

    def builtin(self, file: Path) -> tuple[E, ...]:
        """Reads a file that ships with Keeneye. A fault in it is raised, since no user would be shown it."""
        parsed = self.parse(file.read_bytes(), file.name)
        if parsed.problems or not parsed.entries:
            cause = parsed.problems[0] if parsed.problems else "It has no entries."
            raise RuntimeError(f"Keeneye's own {file} is damaged, so install Keeneye again. {cause}")
        return tuple(entry.model_copy(update={"builtin": True}) for entry in parsed.entries)

    def _nodes(self, root: Node, problems: ProblemCollector) -> tuple[Node, ...]:
        """Returns the entries' nodes, from under the top key or from the top level. A lone entry needs no dash."""
        if isinstance(root, MappingNode) and (not _id_of(root) or value_of(root, self.top_key)):
            fields = problems.fields(root, [self.top_key], f"the {self.top_key} file", self._advise_at_top)
            if not fields:
                return ()
            key, root = fields[self.top_key]
            if exact_match(key.value, Config.model_fields) and (means_yes(to_plain(root)) or means_no(to_plain(root))):
                problems.add(
                    line_of(key), f"Here `{self.top_key}` is a list of entries.", f"Set it in `{CONFIG_PATH}`."
                )
                return ()
        if isinstance(root, SequenceNode):
            return tuple(root.value)
        return () if is_blank(root) else (root,)

    def _read_entry(self, node: Node, problems: ProblemCollector) -> E | None:
        if not isinstance(node, MappingNode):
            problems.add(
                line_of(node), f"The file holds {show_value(to_plain(node))} in place of an {self.noun}.", self._shape
            )
            return None
        name = _id_of(node)
        where = f"{self.noun} {show_value(name.value)}" if name and not is_blank(name) else f"an {self.noun}"
        before = len(problems)
        fields = problems.fields(node, self.keys, where, self._advise_in_entry)
        self._report_missing(node, fields, where, problems)
        lists = [key for key in self.lists if key in fields]
        wrapped = [key for key in lists if problems.add_if_wrapped(fields[key][1], f"`{key}` of {where}")]
        entry = self._validated({key: pair for key, pair in fields.items() if key not in wrapped}, where, problems)
        # A stray key skips the entry too: were it a misspelt `paths` or `languages`, the entry would apply everywhere.
        return entry if len(problems) == before else None

    def _report_missing(self, node: MappingNode, fields: Fields, where: str, problems: ProblemCollector) -> None:
        # A misspelt key has been reported already.
        written = {close_match(key.value, self.keys) for key, _ in node.value}
        if missing := [name for name in self._required if name not in written]:
            problems.add(line_of(node), f"There is no {list_words(missing)} in {where}.", self._shape)
        for name, (key, value) in fields.items():
            if name in self._required and is_blank(value):
                fix = f"Fill it in. {self.model.model_fields[name].description}"
                problems.add(line_of(key), f"In {where}, `{name}` is empty.", fix)

    def _validated(self, fields: Fields, where: str, problems: ProblemCollector) -> E | None:
        values = {name: to_plain(value) for name, (_, value) in fields.items() if not is_blank(value)}
        for name, value in values.items():
            if isinstance(value, str) and name not in self.verbatim:
                values[name] = value.strip()
        try:
            return self.model.model_validate(values)
        except ValidationError as invalid:
            for error in invalid.errors():
                if error["type"] != "missing":
                    field, *below = error["loc"]
                    _, node = fields[str(field)]
                    problems.add_invalid(line_of(node_at(node, below)), f"`{field}` of {where}", error)
            return None

    def _advise_at_top(self, key: ScalarNode, value: Node) -> str:
        if isinstance(value, SequenceNode) and (other := exact_match(key.value, _FILE_OF_LIST)):
            return f"Move it to `{_FILE_OF_LIST[other]}`."
        if exact_match(key.value, Config.model_fields):
            return f"Move it to `{CONFIG_PATH}`."
        if exact_match(key.value, self.keys):
            return "Indent it to line up with the `id` of its entry."
        if close_match(key.value, [self.top_key]) or isinstance(value, SequenceNode):
            return f"Did you mean `{self.top_key}`?"
        return f"Remove it: the only key here is `{self.top_key}`."

    def _advise_in_entry(self, key: ScalarNode, value: Node) -> str:
        if meant := close_match(key.value, self.keys):
            return f"Did you mean `{meant}`?"
        if isinstance(value, MappingNode):
            return self._shape
        return f"Remove it, or use {list_words(self.keys)}."

    @property
    def _required(self) -> list[str]:
        return [name for name in self.keys if self.model.model_fields[name].is_required()]

    @property
    def _shape(self) -> str:
        return (
            f"Start each entry with `- id:`, and indent {list_words(self._required[1:], 'and')} to line up with `id`."
        )


def _id_of(node: Node) -> ScalarNode | None:
    value = value_of(node, "id")
    return value if isinstance(value, ScalarNode) else None
