"""The commands behind `pre-commit run`: each hook, with the changed files that it would be handed."""

from collections.abc import Iterator
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import dig, items, listed, mapping, string, strings
from bot.policy.ci.patterns import matches
from bot.policy.ci.repository import inside
from bot.policy.ci.shell_words import split_words

CONFIG = ".pre-commit-config.yaml"

_TYPES = {
    "python": (".py",),
    "pyi": (".pyi",),
    "javascript": (".js", ".mjs", ".cjs"),
    "ts": (".ts", ".mts", ".cts"),
    "rust": (".rs",),
    "ruby": (".rb",),
    "shell": (".sh", ".bash"),
    "yaml": (".yml", ".yaml"),
    "markdown": (".md",),
    "c++": (".cc", ".cpp", ".hpp"),
    "text": ("",),
    "file": ("",),
}
_WHOLE = {"pass_filenames": False}
_PUBLISHED: dict[str, dict[str, Any]] = {  # hooks whose definition is more than "run the tool of this name"
    "ruff": {"entry": "ruff check"},
    "ruff-check": {"entry": "ruff check"},
    "ruff-format": {"entry": "ruff format"},
    "eslint": {"files": r"\.jsx?$"},
    "biome-check": {"entry": "biome check"},
    "biome-ci": {"entry": "biome ci"},
    "golangci-lint": {"entry": "golangci-lint run", "types": ["go"], **_WHOLE},
    "golangci-lint-full": {"entry": "golangci-lint run", "types": ["go"], **_WHOLE},
    "go-fmt": {"entry": "gofmt"},
    "clippy": {"entry": "cargo clippy", "types": ["rust"], **_WHOLE},
    "cargo-check": {"entry": "cargo check", "types": ["rust"], **_WHOLE},
    "gitleaks": _WHOLE,
}


def pre_commit(call: Call) -> Iterator[Call]:
    path = call.path(named) if (named := call.value("-c", "--config")) else CONFIG
    operands = call.operands(("-c", "--config", "--hook-stage", "--color", "--from-ref", "--to-ref", "-s", "-o"))
    # With none of these it looks at the staged files, and CI has staged nothing.
    if operands[:1] != ["run"] or not call.has("-a", "--all-files", "--from-ref", "-s", "--source", "--files"):
        return
    config = {} if call.repo.edited(path) else call.repo.data(path)
    files, wanted = [file for file in call.repo.changed if _selected(config, file)], set(operands[1:])
    if call.has("--files"):
        given = call.words[call.words.index("--files") + 1 :] if "--files" in call.words else ()
        files, wanted = [file for file in files if any(inside(call.path(w), file) for w in given)], wanted - set(given)
    stage = _stage(call.value("--hook-stage", default="pre-commit"))
    for hook in _hooks(config):
        names = {string(hook.get("id")), string(hook.get("alias"))} - {""}
        stages = [_stage(name) for name in strings(hook.get("stages") or config.get("default_stages"))] or [stage]
        if stage in stages and wanted <= names and not names & set(listed(call.env.get("SKIP"))):
            yield from _run(call, hook, files)


def _hooks(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for source in items(config.get("repos")):
        for hook in map(mapping, items(dig(source, "hooks"))):
            name = string(hook.get("id"))
            yield hook if dig(source, "repo") == "local" else {"entry": name} | _PUBLISHED.get(name, {}) | hook


def _run(call: Call, hook: dict[str, Any], candidates: list[str]) -> Iterator[Call]:
    call.repo.spend()
    files = [f"./{file}" for file in candidates if _selected(hook, file) and _of_type(hook, file)]
    handed = hook.get("pass_filenames") is not False
    if files or (hook.get("always_run") is True and not handed):
        words = (*split_words(string(hook.get("entry"))), *strings(hook.get("args")), *(files if handed else ()))
        yield call.at("").setting({"PRE_COMMIT": "1"}).running(*words)


def _selected(rules: dict[str, Any], file: str) -> bool:
    excluded = matches(string(rules.get("exclude", "^$")), file, unreadable=True)
    return not excluded and matches(string(rules.get("files")), file)


def _of_type(hook: dict[str, Any], file: str) -> bool:
    def tests(key: str) -> list[bool]:
        return [file.endswith(_TYPES.get(name, f".{name}")) for name in strings(hook.get(key))]

    return all(tests("types")) and any(tests("types_or") or [True]) and not any(tests("exclude_types"))


def _stage(name: str) -> str:
    return name.removeprefix("pre-")
