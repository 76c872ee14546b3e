"""Collects what is wrong in one policy file, each fault with its line and its fix."""

from collections.abc import Callable, Collection

from pydantic_core import ErrorDetails

from bot.domain.problem import PolicyProblem
from bot.policy.document import Node, Pairs, Text
from bot.policy.spelling import exact, shown
from bot.policy.syntax import UnreadableError
from bot.policy.values import BadValueError

MAX_PROBLEMS = 50

Fields = dict[str, tuple[Text, Node]]

_ADVICE = {
    "bool": ("is neither true nor false", "Write `true` or `false`."),
    "int": ("is not a whole number", "Write digits only."),
    "less": ("is too large", "Write {le} or less."),
    "greater": ("is too small", "Write {ge} or more."),
    "string": ("stands where text should", "Put it in quotes, or start it with `|` and write it on the next line."),
    "tuple": ("stands where a list should", "Write each item on a line of its own, after `- `."),
}


class Problems:
    """A cause never holds a line number, so that a problem can be recognised after the lines above it change."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._found: list[PolicyProblem] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, line: int, cause: str, fix: str) -> None:
        self._found.append(PolicyProblem(file=self._file, line=line, cause=cause, fix=fix))

    def add_unreadable(self, error: UnreadableError) -> None:
        self.add(error.line, error.cause, error.fix)

    def add_invalid(self, line: int, where: str, error: ErrorDetails) -> None:
        context = error.get("ctx", {})
        if isinstance(bad := context.get("error"), BadValueError):
            self.add(line, f"In {where}, {bad.cause}", bad.fix)
        else:
            cause, fix = _ADVICE.get(error["type"].partition("_")[0], ("is not valid", "Correct or remove it."))
            self.add(line, f"In {where}, {shown(error['input'])} {cause}.", fix.format_map(context))

    def add_if_wrapped(self, node: Node, where: str) -> bool:
        """For values that are never prose, where several lines mean a list without its dashes."""
        if isinstance(node, Text) and node.wrapped:
            fix = "Start each item with a dash and a space."
            self.add(node.line, f"In {where}, YAML joins these lines into {shown(node.text)}.", fix)
            return True
        return False

    def fields(self, node: Pairs, names: Collection[str], where: str, advise: Callable[[Text, Node], str]) -> Fields:
        """The pairs whose keys are among `names`, however spelt. Stray and repeated keys are reported."""
        fields: Fields = {}
        for key, value in node.pairs:
            name = exact(key.text, names)
            if name is None:
                pasted = key.text[:1].isspace()
                fix = "Retype its indent, which has non-breaking spaces." if pasted else advise(key, value)
                self.add(key.line, f"{shown(key.text)} is not a key of {where}.", fix)
            elif name in fields:
                self.add(key.line, f"`{name}` appears twice in {where}.", f"Merge it with line {fields[name][0].line}.")
            else:
                fields[name] = key, value
        return fields

    def in_order(self) -> tuple[PolicyProblem, ...]:
        found = sorted(self._found, key=lambda problem: problem.line)
        if len(found) > MAX_PROBLEMS:
            more = found[MAX_PROBLEMS].but(cause="There are more problems from here on.", fix="Fix those above first.")
            return (*found[:MAX_PROBLEMS], more)
        return tuple(found)
