"""What a change to a lock file is found to do, in each format."""

import json

import pytest

from bot.structure.dependencies import package_changes, uses_of
from tests.support.repos import make_change

HOME, AWAY = "https://registry.example", "https://evil.example"


def checksum(name, version):
    return (f"{name}{version}".encode().hex() * 64)[:64]


def tarball(name, version, host):
    return f"{host}/{name}/-/{name}-{version}.tgz"


def npm_entry(name, version, host):
    return {
        "version": version,
        "resolved": tarball(name, version, host),
        "integrity": f"sha1-{checksum(name, version)}",
    }


def npm(packages):
    funding = {"funding": {"url": "https://sponsors.example"}}
    return json.dumps({"packages": {"": {}} | {f"node_modules/{p[0]}": npm_entry(*p) | funding for p in packages}})


def each(template, header=""):
    def write(packages):
        fields = ({"n": n, "v": v, "h": h, "t": tarball(n, v, h), "c": checksum(n, v)} for n, v, h in packages)
        return header + "".join(template.format(**it) for it in fields)

    return write


def as_json(build):
    return lambda packages: json.dumps(build(packages), indent=2)


WITH_SOURCES = {
    "package-lock.json": npm,
    "npm-shrinkwrap.json": as_json(lambda packages: {"dependencies": {p[0]: npm_entry(*p) for p in packages}}),
    "yarn.lock": each('"{n}@^{v}", {n}@*:\n  version "{v}"\n  resolved "{t}#abc"\n\n', "# yarn lockfile v1\n\n"),
    "pnpm-lock.yaml": each(
        "  {n}@{v}:\n    resolution: {{tarball: {t}}}\n    deprecated: see https://{n}.example\n\n", "packages:\n\n"
    ),
    "bun.lock": each('    "{n}": ["{n}@{v}", "{t}", {{}}, "sha512-{c}"],\n'),
    "uv.lock": each(
        '[[package]]\nname = "{n}"\nversion = "{v}"\nsource = {{ registry = "https://registry.example" }}\n'
        'wheels = [{{ url = "{h}/files/{c}/{n}-{v}.whl", hash = "sha256:{c}" }}]\n'
    ),
    "poetry.lock": each('[[package]]\nname = "{n}"\nversion = "{v}"\n[package.source]\nurl = "{h}"\n'),
    "Cargo.lock": each(
        '[[package]]\nname = "{n}"\nversion = "{v}"\nsource = "sparse+{h}/"\n',
        '[[package]]\nname = "ours"\nversion = "0.1.0"\n',
    ),
    "Pipfile.lock": as_json(
        lambda packages: {
            "_meta": {"sources": [{"name": host, "url": host} for host in (HOME, AWAY)]},
            "default": {n: {"version": f"=={v}", "index": h} for n, v, h in packages},
        }
    ),
    "Gemfile.lock": each("GEM\n  remote: {h}/\n  specs:\n    {n} ({v})\n      rack (>= 1)\n\n"),
    "pubspec.lock": each('  {n}:\n    description:\n      url: "{h}"\n    version: "{v}"\n', "packages:\n"),
}
WITHOUT_SOURCES = {
    "berry/yarn.lock": each('"{n}@npm:^{v}":\n  version: {v}\n  resolution: "{n}@npm:{v}"\n\n'),
    "deno.lock": each('    "{n}@{v}": {{\n      "integrity": "{c}"\n    }},\n'),
    "go.sum": each("{n} v{v} h1:{c}=\n{n} v{v}/go.mod h1:{c}=\n"),
    "Podfile.lock": each("  - {n} ({v}):\n    - other (~> 1)\n", "PODS:\n"),
    "mix.lock": each('  "{n}": {{:hex, :{n}, "{v}", "{c}", [:mix], [], "hexpm"}},\n'),
    ".terraform.lock.hcl": each('provider "{n}" {{\n  version     = "{v}"\n}}\n'),
    "packages.lock.json": as_json(lambda ps: {"dependencies": {"net8": {n: {"resolved": v} for n, v, _ in ps}}}),
    "composer.lock": as_json(
        lambda ps: {"packages": [{"name": n, "version": v, "source": {"url": f"{HOME}/{n}.git"}} for n, v, _ in ps]}
    ),
    "Package.resolved": as_json(
        lambda ps: {"pins": [{"identity": n, "location": f"{HOME}/{n}", "state": {"version": v}} for n, v, _ in ps]}
    ),
}
BEFORE = [("gone", "1.0.0", HOME), ("big", "1.4.0", HOME), ("small", "1.0.0", HOME), ("young", "0.1.0", HOME)]
AFTER = [("fresh", "1.0.0", HOME), ("big", "2.0.0", HOME), ("small", "1.1.0", HOME), ("young", "0.2.0", HOME)]


@pytest.fixture
def summary(tmp_path):
    def summarise(path, before, after):
        change = make_change(tmp_path, {path: before} if before else {}, {path: after})
        changes = package_changes(change, change.by_path[path])
        return [f"{each.update.name} {each.name} {each.new_source}".strip() for each in changes]

    return summarise


@pytest.mark.parametrize(("path", "write"), (WITH_SOURCES | WITHOUT_SOURCES).items())
def test_packages_that_come_go_and_change_version(summary, path, write):
    expected = ["MAJOR big", "MAJOR young", "REMOVED gone", "ADDED fresh", "MINOR small"]
    assert summary(path, write(BEFORE), write(AFTER).replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(("path", "write"), WITH_SOURCES.items())
def test_a_package_that_moves_to_another_host_or_arrives_from_one(summary, path, write):
    after = [*BEFORE[:3], ("young", "0.1.0", AWAY), ("new", "1.0.0", AWAY)]
    expected = ["NEW_SOURCE new evil.example", "NEW_SOURCE young evil.example", "ADDED new"]
    assert summary(path, write(BEFORE), write(after)) == expected


@pytest.mark.parametrize(
    ("address", "source"),
    [
        (f"{HOME}/other/-/other-1.0.0.tgz", "registry.example/other"),
        ("http://registry.example/gone/-/gone-1.0.0.tgz", "http://registry.example"),
        ("https://registry.example@evil.example/gone/-/gone-1.0.0.tgz", "evil.example"),
        ("HTTPS://EVIL.example/gone/-/gone-1.0.0.tgz", "evil.example"),
        ("git+ssh://git@forge.example/mallory/gone.git#abc", "forge.example/mallory/gone"),
        ("https://forge.example/mallory/gone/tar.gz/abc", "forge.example/mallory/gone"),
        ("github:mallory/gone#abc", "github.com/mallory/gone"),
        ("file:assets/gone.tgz", "file"),
    ],
)
def test_an_address_that_only_looks_like_the_old_one(summary, address, source):
    after = npm(BEFORE).replace(tarball(*BEFORE[0]), address)
    assert summary("package-lock.json", npm(BEFORE), after) == [f"NEW_SOURCE gone {source}"]


YARN = 'a@^1:\n  version "{}"\n  resolved "{}"\n'
BERRY = '"a@npm:^1":\n  version: 1.0.0\n  resolution: "a@npm:1.0.0{}"\n'
PNPM = "packages:\n  a@1.0.0:\n    resolution: {{{}}}\n  b@1.0.0:\n    resolution: {{tarball: https://x.example/o/b}}\n"
OWN = '[[package]]\nname = "ours"\nversion = "1.0.0"\nsource = { editable = "." }\n'
CRATE = '[[package]]\nname = "{}"\nversion = "1.0.0"\nsource = "{}"\n'
CRATES = CRATE.format("a", "registry+https://github.com/rust-lang/crates.io-index")
PODS = "PODS:\n  - A (1.0.0)\n\nDEPENDENCIES:\n  - A (from `https://github.com/o/a.git`)\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        *(
            ("yarn.lock", YARN.format("1.0.0", old), YARN.format("1.1.0", new))
            for old, new in [
                (
                    tarball("a", "1.0.0", "https://registry.yarnpkg.com"),
                    tarball("a", "1.1.0", "https://registry.npmjs.org"),
                ),
                ("https://npm.pkg.github.com/download/a/1.0.0/f0", "https://npm.pkg.github.com/download/a/1.1.0/e1"),
                ("git+ssh://git@github.com/Ours/A.git#f0", "https://codeload.github.com/ours/a/tar.gz/e1"),
            ]
        ),
        ("uv.lock", OWN, OWN + '[[package]]\nname = "a"\nsource = { registry = "https://pypi.org/simple" }\n'),
        (
            "pnpm-lock.yaml",
            PNPM.format(""),
            PNPM.format("") + "    deprecated: |-\n      Old.\n\n      See https://b.example\n",
        ),
        ("Podfile.lock", PODS, PODS + "  - B (from `https://github.com/o/b.git`)\n"),
    ],
)
def test_an_ordinary_update_has_no_new_source(summary, path, before, after):
    assert [line for line in summary(path, before, after) if line.startswith("NEW_SOURCE")] == []


@pytest.mark.parametrize(
    ("path", "before", "after", "source"),
    [
        (
            "yarn.lock",
            BERRY.format(""),
            BERRY.format("::__archiveUrl=https%3A%2F%2Fevil.example%2Fa.tgz"),
            "a evil.example",
        ),
        ("pnpm-lock.yaml", PNPM.format(""), PNPM.format("tarball: https://x.example/evil/a"), "a x.example/evil/a"),
        ("Cargo.lock", CRATES, CRATES + CRATE.format("b", "git+https://github.com/evil/b#f0"), "b github.com/evil/b"),
    ],
)
def test_a_new_source_that_is_encoded_or_shares_a_known_host(summary, path, before, after, source):
    assert summary(path, before, after)[0] == f"NEW_SOURCE {source}"


def test_a_checksum_that_is_taken_away(summary):
    after = npm(BEFORE).replace(f"sha1-{checksum('big', '1.4.0')}", "")
    assert summary("package-lock.json", npm(BEFORE), after) == ["NEW_CHECKSUM big"]


def test_another_checksum_for_the_same_version(summary):
    after = npm(BEFORE).replace(checksum("big", "1.4.0"), "f" * 64)
    assert summary("package-lock.json", npm(BEFORE), after) == ["NEW_CHECKSUM big"]


def test_a_new_lock_file_goes_by_the_host_that_serves_most_of_it(summary):
    found = summary("package-lock.json", None, npm([*BEFORE, ("odd", "1.0.0", AWAY)]))
    assert [line for line in found if not line.startswith("ADDED")] == ["NEW_SOURCE odd evil.example"]


def test_a_new_address_counts_in_a_file_that_does_not_parse(summary):
    after = f"<<<<<<< ours\n{npm([*BEFORE, ('odd', '1.0.0', AWAY)])}\n".replace("https://sponsors.example", "")
    assert summary("package-lock.json", npm(BEFORE), after) == ["NEW_SOURCE  evil.example/odd"]


def test_a_go_module_with_a_new_major_path_is_one_package(summary):
    before, after = "x.example/chi v1.5.0 h1:a=\n", "x.example/chi/v5 v5.0.0 h1:b=\n"
    assert summary("go.sum", before, after) == ["MAJOR x.example/chi"]


def test_gradle_and_nix(summary):
    def flake(owner):
        return json.dumps({"nodes": {"root": {}, "pkgs": {"locked": {"type": "github", "owner": owner, "repo": "p"}}}})

    assert summary("gradle.lockfile", "a.b:c:1.0=main\n", "a.b:c:2.0=main\n") == ["MAJOR a.b:c"]
    assert summary("flake.lock", flake("ours"), flake("theirs")) == ["NEW_SOURCE pkgs github.com/theirs/p"]


@pytest.mark.parametrize(
    ("lock", "path", "code", "lines"),
    [
        ("yarn.lock", "a.ts", "import { pad } from 'big';\n// pad it\nconst big = 1;\nshow(pad(x));\n", [1, 4]),
        ("yarn.lock", "a.js", "const _ = require('big/fp');\nlog('_');\n_.map(x);\n", [1, 3]),
        ("yarn.lock", "a.js", "import x from './big';\nimport y from 'big-thing';\nx(y);\n", []),
        ("uv.lock", "a.py", "import big as b\nx = 1\nb.run()\n", [1, 3]),
        ("Cargo.lock", "a.rs", 'fn f() {\n  log("big");\n  big::run();\n}\n', [3]),
        ("go.sum", "a.go", 'import (\n\t"big"\n)\nvar x = big.New()\n', [2, 4]),
    ],
)
def test_the_uses_of_a_package_with_a_new_major_version(tmp_path, lock, path, code, lines):
    write = (WITH_SOURCES | WITHOUT_SOURCES)[lock]
    base = {f"app/{lock}": write(BEFORE), f"app/src/{path}": code, f"other/{path}": code}
    change = make_change(tmp_path, base, {f"app/{lock}": write(AFTER)})
    uses = uses_of(change, f"app/{lock}", package_changes(change, change.files[0]))
    assert [(use.path, use.start) for use in uses] == [(f"app/src/{path}", line) for line in lines]
