"""The reach of tsc and ESLint."""

import re
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, items, listed, mapping, string, strings
from bot.policy.ci.reach.paths import Files, given_or_here, ignore_file, paths_given, unless_ignored, within
from bot.policy.ci.repository import ROOT, folder_of, resolve

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
MAX_EXTENDS = 8

_FLAT_CONFIGS = [f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts", "cts")]
_OLD_CONFIGS = [f".eslintrc{end}" for end in (".js", ".cjs", ".yaml", ".yml", ".json", "")]
_IGNORE_LISTS = re.compile(r"""(?:ignores|ignorePatterns|globalIgnores)["']?[:(]\s*+\[([^\[\]]*+)\]""")
_READS_TYPESCRIPT = re.compile(r"typescript|tseslint|[.{,]tsx?\b|\bnext\b|react-app")


def tsc(call: Call, files: Files) -> Files:
    builds = call.has("-b", "--build")
    if sources := [word for word in paths_given(call) if word.endswith((*TYPESCRIPT, *JAVASCRIPT, UNKNOWN))]:
        return {file for file in within(call, sources, files) if file.endswith(TYPESCRIPT)}
    named = paths_given(call) if builds else call.values("-p", "--project")
    pending = [_config_path(call.cwd, word) for word in named] or [call.repo.nearest(call.cwd, "tsconfig.json")]
    checked: Files = set()
    for path in pending:
        checked |= _project_files(call, path, files)
        for reference in items(call.repo.data(path).get("references")) if builds else ():
            referenced = call.repo.spend(_config_path(folder_of(path), string(dig(reference, "path"))))
            pending += [referenced] if referenced not in pending else []
    return checked


def _project_files(call: Call, path: str, files: Files) -> Files:
    folder = folder_of(path)
    config = _tsconfig(call, path, folder, depth=0)
    if not call.repo.data(path) and call.repo.text(path).strip() != "{}":
        return set()
    default = [] if "files" in config else ["."]
    found = within(call.at(folder), config.get("include", default), files) - within(
        call.at(folder), config.get("exclude", []), files
    )
    found |= within(call.at(folder), config.get("files", []), files)
    if config.get("noCheck") is True:
        return set()
    return {file for file in found if file.endswith(TYPESCRIPT) or config.get("checkJs") is True}


def _tsconfig(call: Call, path: str, project: str, depth: int) -> dict[str, Any]:
    """Compiler options and file lists in one mapping, with what `extends` brings."""
    call.repo.spend()
    data, folder = call.repo.data(path), folder_of(path)
    merged: dict[str, Any] = {}
    for base in strings(data.get("extends")) if depth < MAX_EXTENDS else ():
        merged |= _tsconfig(call, resolve(folder, base.removesuffix(".json") + ".json"), project, depth + 1)
    merged |= {
        key: value for key, value in mapping(data.get("compilerOptions")).items() if key in ("checkJs", "noCheck")
    }
    for key in "files", "include", "exclude":
        if key in data:
            places = (place.replace("${configDir}", f"{ROOT}/{project}") for place in strings(data[key]))
            merged[key] = [f"{ROOT}/{resolve(folder, place)}" for place in places]
    return merged


def _config_path(folder: str, word: str) -> str:
    return resolve(folder, word if word.endswith(".json") else f"{word}/tsconfig.json")


def eslint(call: Call, files: Files) -> Files:
    """Its settings are code, so they are only searched: for lists of ignored files, and for a TypeScript parser."""
    named = call.value("-c", "--config")
    path = call.path(named) if named else call.repo.nearest(call.cwd, *_FLAT_CONFIGS, *_OLD_CONFIGS)
    config, home = call.repo.text(path), call if named or path == UNKNOWN else call.at(folder_of(path))
    ignored = [name for found in _IGNORE_LISTS.findall(config) for name in re.findall(r"""["']([^"']+)["']""", found)]
    found = unless_ignored(home, given_or_here(call, files), ignored)
    found = unless_ignored(call, found, ignore_file(call, ".eslintignore"))
    if extensions := listed(call.values("--ext")):
        return {file for file in found if file.endswith(tuple("." + end.lstrip(".") for end in extensions))}
    spelled_out = within(call, [word for word in paths_given(call) if re.search(r"\.\w+$|\}$", word)], found)
    usual = JAVASCRIPT + TYPESCRIPT if _READS_TYPESCRIPT.search(config) else (".js", ".mjs", ".cjs")
    return spelled_out | {file for file in found if file.endswith(usual)}
