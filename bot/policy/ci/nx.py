"""The commands behind an Nx target, for the projects that hold a changed file."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, items, listed, mapping, string, strings
from bot.policy.ci.packages import script
from bot.policy.ci.patterns import glob_matches
from bot.policy.ci.repository import folder_of
from bot.policy.ci.shell import commands_in

_MANIFESTS = ("package.json", "project.json")
_EXECUTORS = {"eslint:lint": "eslint .", "linter:eslint": "eslint .", "jest:jest": "jest", "vite:test": "vitest"}
_PLUGINS = {  # the target that each adds by default, to projects that have this file
    "@nx/js/typescript": ("typecheck", "tsconfig.json", "tsc --build"),
    "@nx/eslint/plugin": ("lint", "package.json", "eslint ."),
    "@nx/jest/plugin": ("test", "jest.config.ts", "jest"),
    "@nx/vitest": ("test", "vitest.config.mts", "vitest"),
}
_OWN_OPTIONS = ("command", "commands", "cwd", "args", "parallel", "env", "color", "forwardAllArgs")


def nx(call: Call) -> Iterator[Call]:
    settings = call.repo.nearest(call.cwd, "nx.json")
    if settings == UNKNOWN or call.repo.edited(settings):
        return
    targets, wanted = _request(call)
    excluded = _several(call, "--exclude")
    for folder, files in _projects(call).items():
        package, project = map(call.repo.data, files)
        project = mapping(package.get("nx")) | project
        name = string(project.get("name") or package.get("name"))
        chosen = any(glob_matches(glob, name) for glob in wanted) if wanted else folder == call.cwd
        if chosen and not any(UNKNOWN in glob or glob_matches(glob, name) for glob in excluded):
            for target in targets:
                yield from _target(call.at(folder_of(settings)), folder, project, target)


def _projects(call: Call) -> dict[str, list[str]]:
    """The files that describe each project, by its folder."""
    candidates = {folder: [f"{folder}/{name}".lstrip("/") for name in _MANIFESTS] for folder in call.repo.touched}
    projects = {
        folder: files
        for folder, files in sorted(candidates.items())
        if any(map(call.repo.has, files)) and not any(map(call.repo.edited, files))
    }
    call.repo.load(file for files in projects.values() for file in files)
    return projects


def _request(call: Call) -> tuple[list[str], list[str]]:
    """The targets, and the projects as globs. No project means the one in the working directory."""
    match call.before_dashes().operands():
        case ["run-many" | "affected", *_]:
            return _several(call, "-t", "--target", "--targets"), _several(call, "-p", "--projects") or ["**"]
        case ["run", both, *_]:
            project, colon, target = both.partition(":")
            return ([target], [project]) if colon else ([both], [])
        case [target, *project]:
            return [target], project[:1]
    return [], []


def _several(call: Call, *options: str) -> list[str]:
    """Nx takes `-t a b`, `-t a,b` and `-t=a`."""
    starts = [index + 1 for index, word in enumerate(call.words) if word in options]
    spaced = [word for start in starts for word in takewhile(lambda w: not w.startswith("-"), call.words[start:])]
    return list(dict.fromkeys(listed(call.values(*options) + spaced)))


def _target(root: Call, folder: str, project: dict[str, Any], target: str) -> list[Call]:
    settings = root.repo.data(root.path("nx.json"))
    own, defaults = dig(project, "targets", target), mapping(dig(settings, "targetDefaults", target))
    if own is None:
        scripted = target in strings(project.get("includedScripts", target)) and script(root.at(folder), target)
        return scripted or _inferred(root.at(folder), settings, target)
    definition = defaults | mapping(own)
    if known := _EXECUTORS.get(string(definition.get("executor")).partition("/")[2]):
        return commands_in(known, root.at(folder))
    options = mapping(defaults.get("options")) | mapping(dig(own, "options"))
    forwarded = [f"--{name}={string(value)}" for name, value in options.items() if name not in _OWN_OPTIONS]
    commands = items(definition.get("command") or options.get("command") or options.get("commands"))

    def filled(text: str) -> str:
        return text.replace("{projectRoot}", folder or ".").replace("{workspaceRoot}", ".")

    place = root.within(filled(string(options.get("cwd"))))
    lines = (" ".join([string(dig(c, "command") or c), *forwarded, *strings(options.get("args"))]) for c in commands)
    return [found for line in lines for found in commands_in(filled(line), place)]


def _inferred(project: Call, settings: dict[str, Any], target: str) -> list[Call]:
    for plugin in items(settings.get("plugins")):
        usual, marker, command = _PLUGINS.get(string(dig(plugin, "plugin") or plugin), ("", "", ""))
        path = project.path(marker)
        excluded = any(glob_matches(glob, path) for glob in strings(dig(plugin, "exclude")))
        if usual == target and project.repo.has(path) and not excluded:
            return commands_in(command, project)
    return []
