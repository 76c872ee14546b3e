"""Walks a shell script for the commands that surely run, and whose failure fails the script."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.patterns import glob_matches
from bot.policy.ci.repository import ROOT
from bot.policy.ci.shell_syntax import Body, Case, Command, For, Function, Group, If, Pipeline, Simple, parse_script
from bot.policy.ci.shell_words import expand

MAX_NESTING = 30
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_DECLARATIONS = ("export", "local", "readonly", "declare")

Status = bool | None
"""Whether a command succeeds, or None when that cannot be told."""


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a command stands in its script."""

    sure: bool = True  # it runs, as long as all before it passed
    last: bool = True  # its status becomes the script's
    tested: bool = False  # its status is only a condition, so `set -e` does not apply
    depth: int = 0


def commands_in(script: str, caller: Call, options: Sequence[str] = (), arguments: Sequence[str] = ("",)) -> list[Call]:
    """`options` are the shell's, as `set` takes them; `arguments` begin with $0."""
    shell = _Shell(caller, list(arguments))
    shell.set(options)
    shell.body(parse_script(script), _Place())
    return shell.found


class _Shell:
    def __init__(self, caller: Call, arguments: list[str]) -> None:
        self.here = caller
        self.arguments = arguments
        self.found: list[Call] = []
        self.functions: dict[str, Command] = {}
        self.folders: tuple[str, ...] = ()
        self.errexit = self.pipefail = False
        self.ended = ""  # the `exit`, `return`, `break` or `continue` that may have been reached

    def body(self, body: Body, place: _Place) -> Status:
        status: Status = True
        start = 0
        for end, pipeline in enumerate(body, 1):
            if pipeline.then not in ("&&", "||"):
                last = place.last and (end == len(body) or _words(body[end]) == ["exit", "$?"])
                status = self.chain(body[start:end], replace(place, last=last))
                start = end
        return status

    def chain(self, chain: Body, place: _Place) -> Status:
        """In `a && b`, `set -e` ignores a failure of `a`. After `a ||`, only a failing exit keeps it."""
        status: Status = True
        runs: Status = True
        rescue = max((index for index, pipeline in enumerate(chain) if pipeline.then == "||"), default=-1)
        for index, pipeline in enumerate(chain):
            here = replace(place, sure=place.sure and runs is True)
            if index <= rescue:
                fatal = index + 1 < len(chain) and all(map(_fails, chain[rescue + 1 :])) and _one_rescue(chain, index)
                here = replace(here, last=fatal and not place.tested, tested=True)
            elif pipeline.then:
                here = replace(here, last=place.last and chain[-1].then != "&", tested=True)
            if runs is not False:
                outcome = self.pipeline(pipeline, here)
                status = outcome if runs else None
            runs = None if status is None else status is (pipeline.then == "&&")
        return status

    def pipeline(self, pipeline: Pipeline, place: _Place) -> Status:
        muted = replace(place, last=False, tested=True)
        status: Status = None
        for command in pipeline.commands:
            counts = not pipeline.negated and (self.pipefail or command is pipeline.commands[-1])
            shell = self if len(pipeline.commands) == 1 else copy(self)
            status = shell.command(command, place if counts else muted)
        return not status if pipeline.negated and status is not None else status

    def command(self, command: Command, place: _Place) -> Status:
        self.here.repo.spend()
        if self.ended or place.depth > MAX_NESTING:
            return None
        place = replace(place, depth=place.depth + 1)
        match command:
            case Simple(words):
                return self.simple(words, place)
            case Group(body, subshell):
                return (copy(self) if subshell else self).body(body, place)
            case If(test, then, otherwise):
                return self.branch(self.body(test, replace(place, last=False, tested=True)), then, otherwise, place)
            case For():
                self.loop(command, place)
            case Case():
                self.case(command, place)
            case Function(name, definition):
                self.functions[name] = definition
        return None

    def branch(self, taken: Status, then: Body, otherwise: Body, place: _Place) -> Status:
        if taken is not None:
            return self.body(then if taken else otherwise, place)
        for body in then, otherwise:
            self.body(body, replace(place, sure=False))
        return None

    def loop(self, loop: For, place: _Place) -> None:
        values = self.expand(loop.words)
        for number, value in enumerate(values, 1):
            self.here = self.here.setting({loop.name: value})
            sure = place.sure and UNKNOWN not in value
            self.body(loop.body, replace(place, sure=sure, last=place.last and number == len(values)))
        self.ended = "" if self.ended in ("break", "continue") else self.ended

    def case(self, case: Case, place: _Place) -> None:
        subject = " ".join(self.expand([case.word]))
        for patterns, body in case.arms:
            if UNKNOWN in subject:
                self.body(body, replace(place, sure=False))
            elif any(glob_matches(pattern.replace("*", "**"), subject) for pattern in self.expand(patterns)):
                self.body(body, place)
                return

    def simple(self, written: list[str], place: _Place) -> Status:
        declared = written[0] in _DECLARATIONS
        count = len(written) if declared else next((i for i, w in enumerate(written) if not _ASSIGNMENT.match(w)), None)
        assigned, words = self.assignments(written[:count]), self.expand(written[count:]) if count is not None else []
        if not words:
            self.here = self.here.setting(assigned if place.sure else dict.fromkeys(assigned, UNKNOWN))
            return True
        if words[0] in self.functions:
            return self.call_function(words, place)
        if words[0] in ("[", "test") or words[0].startswith("[[ "):
            return self.test(written[count:])
        if not self.builtin(words, place) and place.sure and (place.last or (self.errexit and not place.tested)):
            self.found.append(self.here.setting(assigned).running(*words))
        return {"true": True, ":": True, "false": False}.get(words[0], True if _assumed(words, place) else None)

    def builtin(self, words: list[str], place: _Place) -> bool:
        match words:
            case ["cd" | "pushd", *_, folder]:
                self.folders += (self.here.cwd,) if words[0] == "pushd" else ()
                self.here = self.here.within(folder if place.sure and folder != "-" else UNKNOWN)
            case ["popd", *_]:
                self.here, self.folders = self.here.at((UNKNOWN, *self.folders)[-1]), self.folders[:-1]
            case ["set", *options]:
                self.set(options)
            case ["shift"]:
                self.arguments = self.arguments[:1] + (self.arguments[2:] if place.sure else [UNKNOWN])
            case ["exit" | "return" | "continue" | "break", *code]:
                self.ended = words[0] if place.sure or code in ([], ["0"]) else ""
            case ["source" | ".", path, *_] if not self.here.repo.edited(self.here.path(path)):
                self.body(parse_script(self.here.repo.text(self.here.path(path))), place)
            case _:
                return False
        return True

    def call_function(self, words: list[str], place: _Place) -> Status:
        definition, outer = self.functions[words[0]], self.arguments
        self.arguments = [outer[0], *words[1:]]
        status = self.command(definition, place)
        self.arguments, self.ended = outer, self.ended.removesuffix("return")
        return status

    def set(self, options: Sequence[str]) -> None:
        sign = "-"
        for option in options:
            short = option.startswith(("-", "+")) and not option.startswith("--")
            sign = option[0] if short else sign
            if option == "errexit" or (short and "e" in option):
                self.errexit = sign == "-"
            elif option == "pipefail":
                self.pipefail = sign == "-"

    def test(self, written: list[str]) -> Status:
        parts = written[0].split() if written[0].startswith("[[") else written
        words = [self.one(part) for part in parts[1:] if part not in ("]", "]]")]
        if any(UNKNOWN in word for word in words):
            return None
        match words:
            case ["-z" | "-n" as kind, value]:
                return bool(value) is (kind == "-n")
            case ["-d" | "-e" | "-f", path] if self.here.repo.exists(self.here.path(path)):
                return True
            case [left, "=" | "==" | "-eq" | "!=" | "-ne" as operator, right] if "*" not in right:
                return (left == right) is (operator in ("=", "==", "-eq"))
        return None

    def assignments(self, written: list[str]) -> dict[str, str]:
        assigned = {}
        for name, appends, value in (match.groups() for word in written if (match := _ASSIGNMENT.match(word))):
            before = self.here.env.get(name, UNKNOWN) if appends else ""
            text = " " + self.one(value[1:-1]) if value.startswith("(") else self.one(value)
            assigned[name] = self.here.repo.spend(before + text)
        return assigned

    def expand(self, written: list[str]) -> list[str]:
        words = (word for raw in written for word in expand(raw, self.variables(), self.arguments))
        return [self.here.repo.spend(word) for word in words]

    def one(self, written: str) -> str:
        return " ".join(expand(written, self.variables(), self.arguments, split=False))

    def variables(self) -> dict[str, str]:
        return {**self.here.env, "PWD": f"{ROOT}/{self.here.cwd}"}


def _assumed(words: list[str], place: _Place) -> bool:
    """A command is taken to pass where its failure would fail the script, since only then does the rest matter."""
    return not place.tested or place.last or words[0] in ("cd", "pushd", "set", "echo", "source", ".")


def _one_rescue(chain: Body, index: int) -> bool:
    return sum(pipeline.then == "||" for pipeline in chain[index:]) == 1


def _words(pipeline: Pipeline) -> list[str]:
    return pipeline.commands[0].words if isinstance(pipeline.commands[0], Simple) else []


def _fails(pipeline: Pipeline) -> bool:
    """Whether it is `exit 1`, or a group that ends so."""
    command = pipeline.commands[0]
    if isinstance(command, Group):
        return bool(command.body) and _fails(command.body[-1])
    words = _words(pipeline)
    return words[:1] == ["exit"] and words[1:] != ["0"]
