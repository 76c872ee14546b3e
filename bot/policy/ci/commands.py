"""Follows a command through wrappers, scripts and task runners, down to the tools that it starts."""

import re
from collections.abc import Callable, Iterable, Iterator

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, strings
from bot.policy.ci.make import make
from bot.policy.ci.nx import nx
from bot.policy.ci.packages import package_manager, run_all, turbo
from bot.policy.ci.precommit import pre_commit
from bot.policy.ci.repository import ROOT
from bot.policy.ci.shell import commands_in
from bot.policy.ci.tasks import just, nox, tox
from bot.policy.ci.tools import Use, uses_of

MAX_DEPTH = 12
_SHELLS = ("sh", "bash", "zsh", "dash")
_SYNONYMS = {"gradlew": "gradle", "mvnw": "mvn", "py.test": "pytest", "pre_commit": "pre-commit", "tsgo": "tsc"}
_LAUNCHERS = ("gradlew", "mvnw", "bin/rubocop", "bin/rspec", "bin/rails", "bin/rake", "bin/brakeman")
_VERSIONED = re.compile(r"(python|tsc|clang-format|clang-tidy)-?[\d.]*")
_WRAPPER_OPTIONS = (
    *("--with", "--with-requirements", "--with-editable", "--python", "-p", "--extra", "--group", "--only-group"),
    *("--package", "--project", "--directory", "--from", "--spec", "--env-file", "-n", "--name", "-e", "-u", "-C"),
)


def follow(call: Call, depth: int = 0) -> Iterator[Use]:
    call.repo.spend()
    if not call.words or depth > MAX_DEPTH:
        return
    path, named = call.path(call.words[0]), call.running(_program(call.words[0]), *call.words[1:])
    own = "/" in call.words[0] and (call.repo.has(path) or call.repo.edited(path))
    if own and not path.endswith(_LAUNCHERS):
        inner: Iterable[Call] = _executable(call, path)
    else:
        yield from uses_of(named)
        inner = _RUNNERS[named.words[0]](named) if named.words[0] in _RUNNERS else ()
    for started in inner:
        yield from follow(started, depth + 1)


def _program(word: str) -> str:
    """`mypy` for `venv/bin/mypy`, `mypy@1.8` and `${PREFIX}mypy`."""
    name = re.split(r"[@=]", re.split(f"[/{UNKNOWN}]", word)[-1])[0]
    return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else _SYNONYMS.get(name, name)


def _executable(call: Call, path: str) -> list[Call]:
    first_line = call.repo.text(path).partition("\n")[0]
    shebang = first_line.replace("/", " ").split() if first_line.startswith("#!") else []
    in_shell = any(shell in shebang for shell in _SHELLS) if shebang else path.endswith(".sh")
    return _script(call, path, [word for word in shebang if word.startswith("-")], call.words[1:]) if in_shell else []


def _script(call: Call, path: str, options: Iterable[str], arguments: Iterable[str]) -> list[Call]:
    text = "" if call.repo.edited(path) else call.repo.text(path)
    return commands_in(text, call, list(options), [f"{ROOT}/{path}", *arguments])


def _shell(call: Call) -> list[Call]:
    options, words = call.split([word for word in call.words if re.fullmatch(r"-[a-z]*o", word)])
    if not words or options.has("-n"):
        return []
    if any(word.isascii() and word[1:].isalpha() and word[0] == "-" and "c" in word for word in options.words):
        return commands_in(words[0], call, options.words[1:], words[1:] or [""])
    return _script(call, call.path(words[0]), options.words[1:], words[1:])


def _wrapper(call: Call) -> Iterator[Call]:
    """`npx eslint`, `env A=b mypy`, `timeout 60 pytest`."""
    options, words = call.split(_WRAPPER_OPTIONS)
    while words and re.fullmatch(r"\w+=.*|\d+[smh]?", words[0]):
        name, _, value = words[0].partition("=")
        call, words = call.setting({name: value}), words[1:]
    yield call.within(options.value("--directory", "-C", default=".")).running(*words)


def _wrapper_after(*verbs: str) -> Callable[[Call], Iterable[Call]]:
    """`uv run mypy`, `bundle exec rubocop`."""

    def unwrap(call: Call) -> Iterable[Call]:
        options, words = call.split(_WRAPPER_OPTIONS)
        words = words[1:] if words[:2] == ("tool", "run") else words
        return _wrapper(call.running(*options.words, *words[1:])) if words and words[0] in verbs else ()

    return unwrap


def _module(call: Call) -> Iterator[Call]:
    """`python -m mypy`, `coverage run -m pytest`."""
    if "-m" in call.words and set(call.running(*call.words[: call.words.index("-m")]).operands(("-W", "-X"))) <= {
        "run"
    }:
        yield call.running(*call.words[call.words.index("-m") + 1 :])


def _cargo(call: Call) -> Iterator[Call]:
    """Toolchains, cargo-hack and aliases."""
    aliases = call.repo.nearest(call.cwd, ".cargo/config.toml")
    match call.words[1:]:
        case [first, *rest] if first.startswith(("+", "--locked", "--offline", "--frozen")) or first == "hack":
            yield call.running("cargo", *rest)
        case [first, *rest] if not call.repo.edited(aliases) and (
            alias := dig(call.repo.data(aliases), "alias", first)
        ):
            yield call.running("cargo", *" ".join(strings(alias)).split(), *rest)


def _gotestsum(call: Call) -> Iterator[Call]:
    yield call.running("go", "test", *call.words[len(call.before_dashes().words) + 1 :] or ["./..."])


_RUNNERS: dict[str, Callable[[Call], Iterable[Call]]] = {
    **dict.fromkeys(_SHELLS, _shell),
    **dict.fromkeys(("env", "sudo", "time", "exec", "timeout", "xvfb-run", "cross-env"), _wrapper),
    **dict.fromkeys(("npx", "pnpx", "bunx", "uvx", "nyc", "c8"), _wrapper),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "pipx", "hatch", "rye", "pixi", "conda"), _wrapper_after("run")),
    **dict.fromkeys(("bundle", "composer"), _wrapper_after("exec")),
    **dict.fromkeys(("python", "coverage"), _module),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), package_manager),
    **dict.fromkeys(("npm-run-all", "run-s", "run-p"), run_all),
    **dict.fromkeys(("turbo", "lerna"), turbo),
    **dict.fromkeys(("pre-commit", "prek"), pre_commit),
    "go": _wrapper_after("run", "tool"),
    "gotestsum": _gotestsum,
    "cargo": _cargo,
    "make": make,
    "nx": nx,
    "tox": tox,
    "nox": nox,
    "just": just,
}
