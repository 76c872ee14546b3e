"""The commands behind `make TARGET`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.repository import MAX_TEXT, ROOT, TooComplexError
from bot.policy.ci.shell import commands_in

MAX_NESTING = 20
MAX_OPEN_BRANCHES = 50
_VALUED = ("-C", "--directory", "-f", "--file", "-I", "-o", "-W")
_REFERENCE = re.compile(r"\$[({]|\$.|[(){}]")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)?([\w.-]++)\s*+([?+!]|:{0,2})=(.*)")
_CONDITIONAL = re.compile(r"(else\b\s*)?(?:(ifn?eq|ifn?def)\b\s*(.*))?")


@dataclass(slots=True)
class _Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


def make(call: Call) -> Iterator[Call]:
    if call.has("-n", "--dry-run", "-i", "--ignore-errors", "-q", "-t"):
        return
    call = call.within(call.value("-C", "--directory", default="."))
    operands = [word for word in call.operands(_VALUED) if not word.isdigit()]
    given = {name: value for name, equals, value in (word.partition("=") for word in operands) if equals}
    makefile = _Makefile(call.setting(given), given)
    usual = call.repo.first(call.cwd, "GNUmakefile", "makefile", "Makefile")
    makefile.read(call.path(named) if (named := call.value("-f", "--file")) else usual, depth=0)
    if makefile.trusted:
        for goal in [word for word in operands if "=" not in word] or makefile.default_goal():
            yield from makefile.build(goal, depth=0)


class _Makefile:
    def __init__(self, call: Call, given: dict[str, str]) -> None:
        self.call = call
        self.given = given
        self.variables = {**call.env, "MAKE": "make", "CURDIR": f"{ROOT}/{call.cwd}"}
        self.rules: dict[str, _Rule] = {}
        self.built: set[str] = set()
        self.trusted = True

    def read(self, path: str, depth: int) -> None:
        self.call.repo.spend()
        self.trusted &= not self.call.repo.edited(path)
        text = re.sub(r"\\\n[ \t]*", " ", self.call.repo.text(path)) if depth < MAX_NESTING else ""
        current: list[_Rule] = []
        for line, sure in self.live_lines(text):
            if line.startswith("\t") and current:
                for number, rule in enumerate(current if sure else ()):
                    rule.recipe.append(self.call.repo.spend(line) if number else line)  # a shared recipe is paid for
            elif statement := line.partition("#")[0].strip():
                current = self.statement(statement, sure, depth)

    def live_lines(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each line that the conditionals may let through, and whether they surely do."""
        open_tests: list[list[bool | None]] = []  # for each open conditional, the tests of its branches so far
        defining = False
        for line in text.split("\n"):
            bare = line.partition("#")[0].strip()
            if defining or bare.startswith("define "):
                defining = bare != "endef"
            elif bare == "endif":
                open_tests = open_tests[:-1]
            elif bare and (directive := _CONDITIONAL.fullmatch(bare)) and not line.startswith("\telse"):
                earlier = open_tests.pop() if directive[1] and open_tests else []
                open_tests.append([*earlier, self.test(directive[2], directive[3])])
                if sum(map(len, open_tests)) > MAX_OPEN_BRANCHES:
                    raise TooComplexError
            elif not any(tests[-1] is False or True in tests[:-1] for tests in open_tests):
                yield line, not any(None in tests for tests in open_tests)

    def test(self, kind: str | None, operands: str) -> bool | None:
        self.call.repo.spend()
        if kind is None:
            return True
        text = self.expand(f"$({operands})" if kind.endswith("def") else operands)
        sides = text[1:-1].split(",") if kind.endswith("eq") else [text, ""]
        if UNKNOWN in text or len(sides) != 2:
            return None
        return (sides[0].strip() == sides[1].strip()) is (kind in ("ifeq", "ifndef"))

    def statement(self, line: str, sure: bool, depth: int) -> list[_Rule]:
        """Takes in one line, and returns the rules that a recipe below it would belong to."""
        if assignment := _ASSIGNMENT.fullmatch(line):
            self.assign(assignment[1], assignment[2], assignment[3].strip() if sure else UNKNOWN)
        elif line.startswith(("include ", "-include ", "sinclude ")):
            for name in self.expand(line).split()[1:] if sure else ():
                self.read(self.call.path(name), depth + 1)
        elif ":" in line:
            head, _, inline = line.partition(";")
            targets, _, needs = self.expand(head).partition(":")
            if "=" in needs:  # a variable for this target alone
                self.variables |= dict.fromkeys(re.findall(r"[\w-]+", needs.partition("=")[0])[-1:], UNKNOWN)
                return []
            rules = [self.rules.setdefault(self.call.repo.spend(target), _Rule()) for target in targets.split()]
            for rule in rules if sure else ():
                rule.needs += [self.call.repo.spend(need) for need in needs.rpartition(":")[2].split()]
                rule.recipe += [inline] if inline else []
            return rules
        return []

    def assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self.variables.get(name, '')} {value}"
        elif operator.startswith(":"):
            value = self.expand(value).replace("$", "$$")
        if operator != "?" or name not in self.variables:
            self.variables[name] = UNKNOWN if operator == "!" else self.call.repo.spend(value)

    def expand(self, text: str, depth: int = 0) -> str:
        """Variables only: what a function such as `$(shell …)` gives is unknown."""
        pieces, position, opened, nesting = [], 0, 0, 0
        for mark in _REFERENCE.finditer(text):
            if nesting:
                nesting += (mark[0][-1] in "({") - (mark[0][-1] in ")}")
                if not nesting:
                    pieces.append(self.variable(text[opened : mark.start()], depth))
                    position = mark.end()
            elif mark[0][0] == "$":
                pieces.append(text[position : mark.start()])
                position = opened = mark.end()
                nesting = int(mark[0][1] in "({")
                pieces.append("" if nesting else "$" if mark[0] == "$$" else self.variable(mark[0][1], depth))
            if len(pieces) > 500:
                return UNKNOWN
        expanded = "".join(pieces) + text[position:]
        return expanded if len(expanded) <= MAX_TEXT else UNKNOWN

    def variable(self, name: str, depth: int) -> str:
        if depth > MAX_NESTING or not re.fullmatch(r"[\w.-]+|[@*]", name):
            return UNKNOWN
        return self.expand(self.call.repo.spend(self.given.get(name, self.variables.get(name, ""))), depth + 1)

    def default_goal(self) -> list[str]:
        ordinary = [target for target in self.rules if not target.startswith(".") and "%" not in target]
        return self.variable(".DEFAULT_GOAL", 0).split() or ordinary[:1]

    def build(self, target: str, depth: int) -> Iterator[Call]:
        if target in self.built or depth > MAX_NESTING or UNKNOWN in target:
            return
        self.built.add(self.call.repo.spend(target))
        rule, stem = self.rule_for(target)
        for need in rule.needs:
            yield from self.build(need, depth + 1)
        self.variables |= {"@": target, "*": stem}
        lines = [self.expand(line).strip().lstrip("@+ ") for line in rule.recipe]
        for script in ["\n".join(lines)] if ".ONESHELL" in self.rules else lines:
            if not script.startswith("-"):
                yield from commands_in(script, self.call, self.variable(".SHELLFLAGS", 0).split())

    def rule_for(self, target: str) -> tuple[_Rule, str]:
        """The target's own rule, completed by the pattern rule that fits it. Also what `%` stood for."""
        own = self.rules.get(target, _Rule())
        for pattern, rule in self.rules.items() if not own.recipe else ():
            start, percent, end = pattern.partition("%")
            if percent and target.startswith(start) and target.endswith(end):
                stem = target.removeprefix(start).removesuffix(end)
                needs = [need.replace("%", stem) for need in rule.needs]
                if all(need in self.rules or self.call.repo.has(self.call.path(need)) for need in needs):
                    return _Rule(own.needs + needs, rule.recipe), stem
        return own, ""
