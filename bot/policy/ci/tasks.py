"""The commands behind tox, nox and just, where they are written plainly."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, items, listed, mapping, string, strings
from bot.policy.ci.repository import ROOT, folder_of
from bot.policy.ci.shell import commands_in
from bot.policy.ci.shell_words import split_words

_FACTORS = re.compile(r"([\w.,!{}-]++):\s+(.*)")
_RECIPE = re.compile(r"^@?([\w-]++)([^:\n]*+):(?!=)(.*)\n((?:[ \t].*\n|\n)*+)", re.MULTILINE)
_JUST_VARIABLE = re.compile(r"""^(?:export )?([\w-]++) *+:= *+["']([^"'\n]*+)["']$""", re.MULTILINE)


def tox(call: Call) -> Iterator[Call]:
    path = call.repo.first(call.cwd, *call.values("-c", "--conf") or ("tox.ini", "tox.toml", "pyproject.toml"))
    if call.repo.edited(path) or call.has("--notest", "-l", "-a", "list", "config", "devenv"):
        return
    data = call.repo.data(path)
    toml = mapping(dig(data, "tool", "tox")) or data
    general = mapping(data.get("tox")) or toml
    # Plugins, labels and factors choose among the listed environments in ways that we cannot see.
    chosen_elsewhere = "gh-actions" in data or "gh" in data or call.has("-m", "-f")
    usual = [UNKNOWN] if chosen_elsewhere else listed(general.get("envlist") or general.get("env_list")) or ["py"]
    for name in listed(call.values("-e") or call.env.get("TOXENV")) or usual:
        own = mapping(data.get(f"testenv:{name}") or dig(toml, "env", name))
        environment = mapping(data.get("testenv") or toml.get("env_run_base")) | own
        if string(environment.get("ignore_outcome")).lower() != "true":
            folder = _tox_text(string(environment.get("changedir") or environment.get("change_dir")))
            for words in _tox_commands(environment.get("commands"), name):
                yield call.at(folder_of(path)).within(folder).running(*words)


def _tox_commands(commands: Any, environment: str) -> Iterator[list[str]]:
    if not isinstance(commands, str):
        yield from ([_tox_text(word) for word in strings(command)] for command in items(commands))
        return
    for line in commands.replace("\\\n", " ").split("\n"):
        conditional = _FACTORS.fullmatch(line)
        if not conditional or set(conditional[1].split(",")) & {environment, *environment.split("-")}:
            yield split_words(_tox_text(conditional[2] if conditional else line))


def _tox_text(text: str) -> str:
    text = re.sub(r"\{tox_?(?:inidir|root)\}", ROOT, re.sub(r"\{env_?python\}", "python", text))
    return re.sub(r"\{[^{}]*\}", UNKNOWN, re.sub(r"\{posargs:?([^{}]*)\}", r"\1", text))


def nox(call: Call) -> Iterator[Call]:
    """The unconditional `session.run` calls of the sessions that are asked for by name."""
    path = call.path(call.value("-f", "--noxfile", default="noxfile.py"))
    if call.repo.edited(path) or call.has("--install-only", "-l", "--list"):
        return
    wanted = {word.partition("-")[0] for word in call.operands()} if call.has("-s", "-e", "--session") else set()
    try:
        module = ast.parse(call.repo.text(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for function in module.body:
        if isinstance(function, ast.FunctionDef) and function.name in wanted:
            yield from _session(function, call.at(folder_of(path)))


def _session(function: ast.FunctionDef, call: Call) -> Iterator[Call]:
    for statement in function.body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(attr=method), arguments, keywords)):
                words = [string(word.value) if isinstance(word, ast.Constant) else UNKNOWN for word in arguments]
                if method in ("chdir", "cd"):
                    call = call.within("".join(words))
                elif method == "run" and all(keyword.arg != "success_codes" for keyword in keywords):
                    yield call.running(*words)


def just(call: Call) -> Iterator[Call]:
    path = call.repo.nearest(call.cwd, "justfile", "Justfile", ".justfile")
    text = call.repo.text(path) + "\n"
    if call.repo.edited(path) or "working-directory" in text or any(word.startswith("-") for word in call.words):
        return
    variables = dict(_JUST_VARIABLE.findall(text))
    recipes = {name: rest for name, *rest in _RECIPE.findall(text)}
    call = call.at(folder_of(path))
    for name in call.operands() or list(recipes)[:1]:
        parameters, needs, body = recipes.get(name, ("", "", ""))
        yield from (call.running("just", need) for need in needs.partition("#")[0].split() if need in recipes)
        body = re.sub(r"\{\{([^{}]*)\}\}", lambda m: call.repo.spend(variables.get(m[1].strip(), UNKNOWN)), body)
        lines = [line.strip().removeprefix("@") for line in body.replace("\\\n", " ").split("\n")]
        for script in ["\n".join(lines)] if lines[0].startswith("#!") else lines:
            yield from commands_in(script, call)
        if parameters.strip():  # the words after it are its arguments
            return
