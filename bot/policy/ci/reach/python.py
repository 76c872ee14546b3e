"""The reach of Python's tools."""

import re
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import dig, items, listed, mapping, string, strings
from bot.policy.ci.reach.paths import (
    Files,
    given,
    given_or_here,
    here,
    paths_given,
    unless_ignored,
    unless_matched,
    within,
)
from bot.policy.ci.repository import folder_of

_RUFF_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml")


def mypy(call: Call, files: Files) -> Files:
    names = call.values("--config-file") or ["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"]
    path, settings = _settings(call, "mypy", *names)
    places, modules = paths_given(call), call.values("-p", "--package", "-m", "--module")
    if not places and not modules:
        places, modules = listed(settings.get("files")), listed(settings.get("packages"))
    places += [
        f"{root}{name.replace('.', '/')}{end}" for name in modules for root in ("", "src/") for end in ("", ".py")
    ]
    excluded = [regex.strip() for regex in strings(settings.get("exclude")) + call.values("--exclude")]
    found = unless_matched(call, within(call, places, files), excluded)
    return found - within(call, _silenced_modules(call.repo.data(path)), found)


def pyright(call: Call, files: Files) -> Files:
    project = call.value("-p", "--project", default=".")
    home = call.at(folder_of(call.path(project))) if project.endswith((".json", ".toml")) else call.within(project)
    own = call.repo.data(call.path(project) if project.endswith(".json") else home.path("pyrightconfig.json"))
    settings = own or _settings(home, "pyright", "pyproject.toml")[1]
    included = given(call, files) if paths_given(call) else within(home, strings(settings.get("include", ".")), files)
    return included - within(home, strings(settings.get("exclude")) + strings(settings.get("ignore")), files)


def ruff(call: Call, files: Files) -> Files:
    """Each file follows the closest settings above it."""
    groups: dict[str, Files] = {}
    for file in given_or_here(call, files):
        groups.setdefault(folder_of(file), set()).add(file)
    return {file for folder, group in groups.items() for file in _ruff_keeps(call, folder, group)}


def _ruff_keeps(call: Call, folder: str, files: Files) -> Files:
    named = [value for value in call.values("--config") if value.endswith(".toml")]
    path, settings = _settings(call if named else call.at(folder), "ruff", *named or _RUFF_FILES)
    home = call if named or not settings else call.at(folder_of(path))
    own = dig(settings, "format" if call.words[0].endswith("format") else "lint", "exclude")
    silenced = mapping(dig(settings, "lint", "per-file-ignores") or settings.get("per-file-ignores"))
    patterns = strings(settings.get("exclude")) + strings(settings.get("extend-exclude")) + strings(own)
    patterns += [pattern for pattern, rules in silenced.items() if "ALL" in strings(rules)]
    if "include" in settings:
        files = files - unless_ignored(
            home, files, strings(settings["include"]) + strings(settings.get("extend-include"))
        )
    return unless_ignored(home, files, patterns)


def flake8(call: Call, files: Files) -> Files:
    settings = _settings(call, "flake8", *call.values("--config") or (".flake8", "setup.cfg", "tox.ini"))[1]
    patterns = [pattern for key, value in settings.items() if key.endswith("exclude") for pattern in listed(value)]
    return unless_ignored(call, given_or_here(call, files), patterns)


def pylint(call: Call, files: Files) -> Files:
    return unless_ignored(call, given(call, files), listed(call.values("--ignore")))


def coverage(call: Call, files: Files) -> Files:
    """A figure that is only printed tells nobody, so coverage counts when a threshold is enforced."""
    run, report = _coverage_settings(call, "run"), _coverage_settings(call, "report")
    threshold = call.value("--fail-under", "--cov-fail-under", default=string(report.get("fail_under")))
    if not re.match(r"[1-9]", threshold):
        return set()
    sources = [value for value in call.values("--cov") if value and not value.startswith("-")]
    sources = sources or listed(run.get("source") or run.get("source_pkgs") or run.get("include"))
    measured = within(call, sources + [f"src/{name}" for name in sources], files) if sources else here(call, files)
    omitted = listed([*call.values("--omit"), *strings(run.get("omit")), *strings(report.get("omit"))])
    return measured - within(call, [re.sub(r"^\*/", "**/", glob) for glob in omitted], files)


def _settings(call: Call, tool: str, *names: str) -> tuple[str, dict[str, Any]]:
    """The closest of these files that configures the tool, and what it says."""
    found = [path for name in names if call.repo.has(path := call.repo.nearest(call.cwd, name))]
    for path in sorted(found, key=lambda path: -path.count("/")):
        data = call.repo.data(path)
        section = data if path.endswith("ruff.toml") else dig(data, "tool", *tool.split(":")) or data.get(tool)
        if section:
            return path, mapping(section)
    return "", {}


def _coverage_settings(call: Call, section: str) -> dict[str, Any]:
    own = call.repo.data(call.path(".coveragerc")).get(section)
    return mapping(own) or _settings(call, f"coverage:{section}", "setup.cfg", "tox.ini", "pyproject.toml")[1]


def _silenced_modules(config: dict[str, Any]) -> list[str]:
    """As globs, the modules for which mypy has `ignore_errors`."""
    sections = [(name.removeprefix("mypy-"), body) for name, body in config.items() if name.startswith("mypy-")]
    sections += [(dig(body, "module"), body) for body in items(dig(config, "tool", "mypy", "overrides"))]
    silenced = [names for names, body in sections if string(dig(body, "ignore_errors")).lower() == "true"]
    modules = [name.replace(".", "/") for names in silenced for name in listed(names)]
    return [f"**/{module.removesuffix('/*').replace('*', '**')}{end}" for module in modules for end in ("", ".py")]
