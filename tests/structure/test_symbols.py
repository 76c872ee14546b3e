import pytest

from bot.structure.symbols import find_definitions
from tests.structure.samples import SAMPLES
from tests.support.repos import make_snapshot


def places(snapshot, name):
    return [(excerpt.path, excerpt.why) for excerpt in find_definitions(snapshot, name)]


def test_a_binary_file_defines_nothing(tmp_path):
    source = b"def load():\n    pass\n"
    snapshot = make_snapshot(tmp_path, {"a.py": source, "a.bin": source + b"\0\1\2" * 50})
    assert places(snapshot, "load") == [("a.py", "defines load")]


@pytest.mark.parametrize("path", SAMPLES)
def test_types_methods_functions_and_constants_are_found(tmp_path, path):
    snapshot = make_snapshot(tmp_path, {path: SAMPLES[path]})
    for name in ("Cart", "tax", "RATE"):
        [found] = find_definitions(snapshot, name)
        assert found.why.endswith(name)
        assert list(found.lines) == SAMPLES[path].split("\n")[found.start - 1 : found.end]
    [method] = find_definitions(snapshot, "Cart.total")
    assert "RATE" in "\n".join(method.lines)
    assert "x * RATE" not in "\n".join(method.lines)
    assert path == "Cart.kt" or "remark" in method.lines[0]
    assert find_definitions(snapshot, "ghost") == []


def test_a_qualifier_picks_the_owner_or_the_module(tmp_path):
    snapshot = make_snapshot(
        tmp_path,
        {
            "src/disk.rs": "pub fn open() {}\nimpl Disk {\n    fn open(&self) {}\n}\n",
            "src/net/mod.rs": "pub fn open() {}\n",
            "pool.go": "package a\nfunc (p *Pool) open() {}\n",
        },
    )
    assert places(snapshot, "Disk::open") == [("src/disk.rs", "defines Disk.open")]
    assert places(snapshot, "crate::net::open") == [("src/net/mod.rs", "defines open")]
    assert places(snapshot, "(*Pool).open()") == [("pool.go", "defines Pool.open")]
    assert len(places(snapshot, "handle.open")) == 4


def test_the_definition_is_found_among_many_users_and_before_its_test_double(tmp_path):
    users = {f"a/user_{n}.py": f"def run():\n    return load({n})\n" for n in range(300)}
    homes = {"a/tests/fake.py": "def load(n): ...\n", "z.py": "def load(n):\n    return n\n", "a.md": "def load():\n"}
    snapshot = make_snapshot(tmp_path, users | homes)
    assert [path for path, _ in places(snapshot, "load")] == ["z.py", "a/tests/fake.py"]


def test_only_the_ten_best_definitions_are_returned(tmp_path):
    paths = ["a/tests/fake.py", *(f"m{number}.py" for number in range(10))]
    snapshot = make_snapshot(tmp_path, dict.fromkeys(paths, "def load(n): ...\n"))
    assert sorted(places(snapshot, "load")) == [(path, "defines load") for path in paths[1:]]


def test_a_long_definition_is_cut_and_says_where_it_ends(tmp_path):
    [found] = find_definitions(make_snapshot(tmp_path, {"a.py": "def long():\n" + "    x = 1\n" * 999}), "long")
    assert len(found.lines) < 200
    assert found.why == "defines long, which goes on to line 1000"


def test_languages_without_a_grammar_are_searched_by_pattern(tmp_path):
    snapshot = make_snapshot(
        tmp_path,
        {
            "bin/deploy": "#!/bin/sh\nupload() {\n  echo up\n}\nupload\n",
            "db.sql": "CREATE TABLE IF NOT EXISTS orders (\n  id int\n);\nselect 1;\n",
            "m.lua": "function M.render(x)\n  return x\nend\nprint(1)\n",
        },
    )
    spans = [(it.start, it.end) for name in ("upload", "orders", "render") for it in find_definitions(snapshot, name)]
    assert spans == [(2, 4), (1, 3), (1, 3)]


def test_a_ruby_predicate_is_found_by_its_full_name(tmp_path):
    snapshot = make_snapshot(tmp_path, {"user.rb": "class User\n  def admin?\n    true\n  end\nend\n"})
    assert [it.start for it in find_definitions(snapshot, "User#admin?")] == [2]


@pytest.mark.parametrize("name", ["", "  ", "::", ".*", "--help", "a\0b", "x" * 100_000])
def test_what_is_not_a_name_finds_nothing(tmp_path, name):
    assert find_definitions(make_snapshot(tmp_path, {"a.py": "def f(): ...\n"}), name) == []
