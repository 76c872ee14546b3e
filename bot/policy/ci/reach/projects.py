"""The reach of build tools that work on projects: Cargo, Maven, Gradle and dotnet."""

import re

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, listed, string, strings
from bot.policy.ci.patterns import glob_matches
from bot.policy.ci.reach.paths import Files, here, owners, paths_given, within
from bot.policy.ci.repository import folder_of, inside, parents, relative, resolve

_CARGO_TARGETS = {"tests": "--tests", "benches": "--benches", "examples": "--examples"}


def cargo(call: Call, files: Files) -> Files:
    call = call.before_dashes()
    named = call.value("--manifest-path")
    start = folder_of(call.path(named) if named else call.repo.nearest(call.cwd, "Cargo.toml"))
    crates = owners(call, files, "Cargo.toml")
    call.repo.load(resolve(crate, "Cargo.toml") for crate in set(crates.values()))
    chosen = {crate for crate in set(crates.values()) - {UNKNOWN} if _chosen(call, start, crate)}
    return {file for file, crate in crates.items() if crate in chosen and _compiled(call, relative(crate, file))}


def _chosen(call: Call, start: str, crate: str) -> bool:
    def manifest(folder: str) -> dict[str, object]:
        return call.repo.data(resolve(folder, "Cargo.toml"))

    def among(key: str) -> bool:
        return any(glob_matches(resolve(root, glob), crate) for glob in strings(dig(manifest(root), "workspace", key)))

    root = next((folder for folder in (start, *parents(start)) if "workspace" in manifest(folder)), start)
    member = crate == root or (among("members") and not among("exclude"))
    name = string(dig(manifest(crate), "package", "name"))
    if wanted := call.values("-p", "--package"):
        return member and any(glob_matches(glob, name) for glob in wanted)
    if call.has("--workspace", "--all"):
        return member and not any(UNKNOWN in glob or glob_matches(glob, name) for glob in call.values("--exclude"))
    if start == root and dig(manifest(root), "workspace", "default-members"):
        return among("default-members")
    return crate == start if "package" in manifest(start) else member


def _compiled(call: Call, path: str) -> bool:
    folder, _, rest = path.partition("/")
    if folder not in _CARGO_TARGETS or call.has("--all-targets", _CARGO_TARGETS[folder]) or "fmt" in call.words[0]:
        return True
    if call.has("--test", "--bench", "--example", "--lib", "--doc", "--bins", "--bin"):
        return re.split(r"[/.]", rest)[0] in call.values("--test", "--bench", "--example")
    return "test" in call.words[0] and folder != "benches"


def maven(call: Call, files: Files) -> Files:
    pom = call.value("-f", "--file", default=".")
    home = call.within(pom.removesuffix("pom.xml"))
    found = within(home, listed(call.values("-pl", "--projects")) or ["."], files)
    builds_tests = call.has("test", "test-compile", "package", "verify", "install") and not call.has(
        "-Dmaven.test.skip"
    )
    return {file for file in found if builds_tests or not _is_jvm_test(file)}


def gradle(call: Call, files: Files) -> Files:
    home = call.within(call.value("-p", "--project-dir", default="."))
    found: Files = set()
    for project, _, task in (word.rpartition(":") for word in call.operands(("-x", "--exclude-task"))):
        builds_tests = task in ("build", "check", "test") and "test" not in call.values("-x", "--exclude-task")
        if task in ("build", "check", "test", "assemble", "classes") and (builds_tests or "test" not in call.words[0]):
            below = within(home, [project.strip(":").replace(":", "/")], files)
            found |= {file for file in below if builds_tests or not _is_jvm_test(file)}
    return found


def gradle_tests(call: Call, files: Files) -> Files:
    return gradle(call.running("gradle test", *call.words[1:]), files)


def dotnet(call: Call, files: Files) -> Files:
    places = [call.path(word) for word in paths_given(call)]
    folders = [folder_of(place) if call.repo.has(place) else place for place in places]
    return {file for file in files if any(inside(f, file) for f in folders)} if folders else here(call, files)


def _is_jvm_test(file: str) -> bool:
    return re.search(r"(^|/)src/\w*[tT]est\w*/", file) is not None
