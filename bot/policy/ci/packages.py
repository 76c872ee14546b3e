"""The commands behind npm, pnpm, yarn, bun and turbo: the scripts of package.json."""

import shlex
from collections.abc import Iterator, Sequence

from bot.policy.ci.call import Call, without_dashes
from bot.policy.ci.data import UNKNOWN, dig, mapping, string, strings
from bot.policy.ci.patterns import glob_matches, globbed
from bot.policy.ci.repository import folder_of, inside, relative, resolve
from bot.policy.ci.shell import commands_in

_FOLDER = ("-C", "--dir", "--prefix", "--cwd")
_FILTER = ("--filter", "-F")
_BUILT_IN = {"install", "i", "ci", "add", "remove", "publish", "pack", "audit", "dedupe", "config", "cache", "version"}


def package_manager(call: Call) -> Iterator[Call]:
    manager = call.words[0]
    filters = ("-w", "--workspace") if manager == "npm" else _FILTER
    options, words = call.split((*_FOLDER, *filters))
    verb, rest = (words[0], words[1:]) if words else ("", ())
    if manager == "npm":  # its options may follow the script's name
        options = call.before_dashes()
    call = call.within(options.value(*_FOLDER, default="."))
    wanted, every = options.values(*filters), options.has("-r", "--recursive", "--workspaces", "-ws")
    if verb == "workspace" and rest:
        wanted, verb, rest = [rest[0]], "run", rest[2:] if rest[1:2] == ("run",) else rest[1:]
    elif verb == "workspaces":
        every = not call.has("--include", "--exclude", "--from")
        verb, rest = "run", rest[rest.index("run") + 1 :] if every and "run" in rest else ()
    if manager == "pnpm" and options.has("-w", "--workspace-root"):
        call = call.at(folder_of(call.repo.nearest(call.cwd, "pnpm-workspace.yaml")))
    for folder in _chosen(call, wanted) if wanted or every else [call.cwd]:
        yield from _run(call.at(folder), verb, rest)


def run_all(call: Call) -> Iterator[Call]:
    """npm-run-all, run-s and run-p."""
    for name in _scripts(call):
        if any(glob_matches(glob.replace(":", "/"), name.replace(":", "/")) for glob in call.operands()):
            yield from script(call, name)


def turbo(call: Call) -> Iterator[Call]:
    """Also lerna, whose `run` is the same idea."""
    own = call.before_dashes()
    wanted = own.values(*_FILTER, "--scope") + [f"!{name}" for name in own.values("--ignore")]
    if not own.has("--dry", "--dry-run"):
        for folder in _chosen(call, wanted):
            for name in own.operands((*_FILTER, "--scope", "--ignore")):
                yield from script(call.at(folder), name, call.words[len(own.words) + 1 :])


def script(call: Call, name: str, arguments: Sequence[str] = ()) -> list[Call]:
    text = string(_scripts(call).get(name))
    manifest = call.repo.nearest(call.cwd, "package.json")
    return commands_in(f"{text} {shlex.join(arguments)}", call.at(folder_of(manifest))) if text else []


def workspace_members(call: Call) -> list[str]:
    """Only those with a changed file: what the others run is not about this change."""
    root = folder_of(call.repo.nearest(call.cwd, "pnpm-workspace.yaml", "package.json"))
    declared = call.repo.data(resolve(root, "package.json")).get("workspaces")
    pnpm = call.repo.data(resolve(root, "pnpm-workspace.yaml")).get("packages")
    globs = [glob.removeprefix("./").rstrip("/") for glob in strings(pnpm or dig(declared, "packages") or declared)]
    folders = [
        folder for folder in call.repo.touched if inside(root, folder) and call.repo.has(f"{folder}/package.json")
    ]
    members = globbed(map(call.repo.spend, globs), [relative(root, folder) for folder in folders])
    return sorted(resolve(root, member) for member in members)


def _run(call: Call, verb: str, rest: Sequence[str]) -> Iterator[Call]:
    manager = call.words[0]
    named = call.running(verb, *rest).split(("-p", "--package", "-w", "--workspace", *_FILTER, *_FOLDER))[1]
    if verb in ("exec", "dlx", "x"):
        yield call.running(*without_dashes(named))
        return
    if verb in _BUILT_IN or (manager, verb) == ("bun", "test"):
        return
    if verb not in ("run", "run-script"):
        named = (verb, *rest) if manager != "npm" else ("test", *rest) if verb in ("t", "test") else ()
    if named and named[0] in _scripts(call):
        passed = named[1:] if manager != "npm" else named[named.index("--") :] if "--" in named else ()
        yield from script(call, "pre" + named[0]) if manager == "npm" else ()
        yield from script(call, named[0], without_dashes(passed))
    elif manager != "npm" and not call.repo.edited(call.repo.nearest(call.cwd, "package.json")):
        yield call.running(*named)


def _scripts(call: Call) -> dict[str, object]:
    manifest = call.repo.nearest(call.cwd, "package.json")
    return {} if call.repo.edited(manifest) else mapping(call.repo.data(manifest).get("scripts"))


def _chosen(call: Call, filters: list[str]) -> Iterator[str]:
    """The members that the filters select, by name or by folder."""
    if any(UNKNOWN in glob for glob in filters):
        return
    include = [glob for glob in filters if not glob.startswith("!")] or ["**"]
    exclude = [glob[1:] for glob in filters if glob.startswith("!")]
    for folder in workspace_members(call):
        names = (string(call.repo.data(f"{folder}/package.json").get("name")), relative(call.cwd, folder))
        if _named(include, names) and not _named(exclude, names):
            yield folder


def _named(globs: list[str], names: Sequence[str]) -> bool:
    return any(glob_matches(glob.removeprefix("./").strip("."), name) for glob in globs for name in names)
