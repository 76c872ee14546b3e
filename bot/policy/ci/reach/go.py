"""The reach of Go's tools: packages, modules and build constraints."""

import re

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, dig, listed, strings
from bot.policy.ci.expressions import holds
from bot.policy.ci.reach.paths import Files, owners, paths_given, unless_matched, within
from bot.policy.ci.repository import folder_of

_SYSTEMS = {"linux", "darwin", "windows", "freebsd", "netbsd", "openbsd", "dragonfly", "solaris", "illumos", "aix"}
_SYSTEMS |= {"android", "ios", "js", "plan9", "wasip1"}
_MACHINES = {
    "386",
    "amd64",
    "arm",
    "arm64",
    "loong64",
    "mips",
    "mips64",
    "ppc64",
    "ppc64le",
    "riscv64",
    "s390x",
    "wasm",
}
_CONSTRAINT = re.compile(r"^//go:build (.*)", re.MULTILINE)


def packages(call: Call, files: Files) -> Files:
    module = folder_of(call.repo.nearest(call.cwd, "go.mod"))
    found: Files = set()
    for pattern in paths_given(call) or ["."]:
        below = within(call, [pattern.removesuffix("...")], files)
        found |= {file for file in below if pattern.endswith("...") or call.path(pattern) in (file, folder_of(file))}
    found = {file for file, owner in owners(call, found, "go.mod").items() if owner == module}
    call.repo.load(files)
    tags = _tags(call)
    return {
        file for file in found if not re.search(r"(^|/)(testdata/|vendor/|[_.])", file) and _built(call, file, tags)
    }


def without_tests(call: Call, files: Files) -> Files:
    return {file for file in packages(call, files) if not file.endswith("_test.go")}


def golangci(call: Call, files: Files) -> Files:
    usual = call.repo.nearest(call.cwd, ".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")
    path = call.path(named) if (named := call.value("-c", "--config")) else usual
    config = call.repo.data(path)
    places = [("linters", "exclusions", "paths"), ("issues", "exclude-dirs"), ("issues", "exclude-files")]
    places += [("run", "skip-dirs"), ("run", "skip-files")]
    excluded = [regex for keys in places for regex in strings(dig(config, *keys))]
    reach = without_tests if dig(config, "run", "tests") is False else packages
    found = reach(call if paths_given(call) else call.running(*call.words, "./..."), files)
    return unless_matched(call.at(folder_of(path)), found, excluded)


def _tags(call: Call) -> set[str]:
    runner = {"Windows": "windows", "macOS": "darwin"}.get(call.env.get("RUNNER_OS", ""), "linux")
    system = call.env.get("GOOS") or runner
    tags = {system, call.env.get("GOARCH") or ("arm64" if runner == "darwin" else "amd64"), "gc"}
    return tags | {*listed(call.values("-tags", "--tags", "--build-tags")), "unix" if system != "windows" else UNKNOWN}


def _built(call: Call, file: str, tags: set[str]) -> bool:
    endings = file.rpartition("/")[2].removesuffix(".go").removesuffix("_test").split("_")[1:][-2:]
    if any(ending in _SYSTEMS | _MACHINES and ending not in tags for ending in endings):
        return False
    constraint = _CONSTRAINT.search(call.repo.text(file), 0, 4000)
    if constraint is None:
        return True
    # With each tag replaced by true or false, a constraint is also an expression of GitHub Actions.
    filled = re.sub(r"[\w.]+", lambda tag: str(tag[0] in tags or tag[0].startswith("go1.")).lower(), constraint[1])
    return holds(filled, {}) is True
