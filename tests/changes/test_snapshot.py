import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.changes.content import MAX_FILE_BYTES
from bot.changes.git import Git
from bot.changes.snapshot import MAX_MATCH_CHARS, EntryKind, GitSnapshot, SearchMatch
from bot.domain.errors import InputError
from tests.support.repos import BareRepo, Submodule, Symlink, make_snapshot


def test_only_regular_files_of_the_tree_can_be_read(tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("private")
    files = {"d/a.py": "a", "out": Symlink(str(outside)), "in": Symlink("d"), "sub": Submodule(), "empty": ""}
    snapshot = make_snapshot(tmp_path, {**files, "huge": "x" * (MAX_FILE_BYTES + 1)})
    asked = [*files, "huge", "d", "in/a.py", "../outside", str(outside), "absent"]
    assert snapshot.read_many(asked) == {"d/a.py": b"a", "empty": b""}
    assert [snapshot.entries[path].kind for path in ("d/a.py", "in", "sub")] == list(EntryKind)
    assert snapshot.entries["huge"].size == MAX_FILE_BYTES + 1
    assert snapshot.search("outside|private", 5) == []


def test_threads_can_read_more_than_the_cache_holds(tmp_path):
    files = {f"f{n}": f"{n}".encode() * 3_000_000 for n in range(5)}
    snapshot = make_snapshot(tmp_path, files)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda path: snapshot.read(path) == files[path], [*files] * 3))
    assert snapshot.read_many(files) == files


def test_search_takes_perl_patterns_and_gives_real_paths(tmp_path):
    snapshot = make_snapshot(tmp_path, {"é: x\ny.py": "a\fb\nid_42 = 1\r\n", "z.py": "-v id_7x\n"})
    assert snapshot.search(r"(?i)ID_\d+\b", 5) == [SearchMatch("é: x\ny.py", 2, "id_42 = 1")]
    assert snapshot.search("-v", 5) == [SearchMatch("z.py", 1, "-v id_7x")]


def test_search_passes_over_binaries_but_not_source_with_a_nul(tmp_path):
    snapshot = make_snapshot(tmp_path, {"a.bin": b"\0\1\2 needle\n" * 50, "b.py": "needle \0\nneedle\nneedle\n"})
    assert snapshot.search("needle", 2) == [SearchMatch("b.py", 1, "needle \0"), SearchMatch("b.py", 2, "needle")]


def test_search_clips_long_lines_and_stops_at_its_limit(tmp_path):
    snapshot = make_snapshot(tmp_path, {"a.js": "x" * 100_000 + "\n" + "x\n" * 200_000})
    assert snapshot.search("x", 2) == [SearchMatch("a.js", 1, "x" * MAX_MATCH_CHARS), SearchMatch("a.js", 2, "x")]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(", "parenthesis"), ("", "one line"), ("a\nb", "one line"), ("a\0", "one line"), ("(a+)+b$", "simpler")],
)
def test_a_bad_pattern_is_explained(tmp_path, pattern, reason):
    with pytest.raises(InputError, match=reason):
        make_snapshot(tmp_path, {"a": "a" * 60 + "cb!\n"}).search(pattern, 5)


def test_a_slow_search_is_stopped(tmp_path):
    repo = BareRepo(tmp_path / "r")
    commit = repo.commit("main", {"a": ("a" * 19 + "cb!\n") * 50_000})
    with pytest.raises(InputError, match=r"more than 0\.1 seconds"):
        GitSnapshot(Git(repo.path), commit, search_seconds=0.1).search("(a+)+b$", 5)


def test_words_are_found_whole_and_taken_literally(tmp_path):
    snapshot = make_snapshot(tmp_path, {"a": "load(os.path)\n", "b": "reload loader osxpath\n", "c": "ok? $x größe"})
    words = ["load", "loader", "os.path", "os", "ok?", "$x", "größe", "", *(f"absent{n}" for n in range(900))]
    expected = {"load": "a", "loader": "b", "os.path": "a", "os": "a", "ok?": "c", "$x": "c", "größe": "c"}
    assert snapshot.files_mentioning(words) == {word: {path} for word, path in expected.items()}
    assert snapshot.files_mentioning([]) == {}


def test_a_git_without_perl_patterns_still_searches(tmp_path, monkeypatch):
    snapshot = make_snapshot(tmp_path, {"a": "load(x)\n", "b": "reload\n"})
    wrapper = tmp_path / "git"
    refusal = "echo 'fatal: cannot use Perl-compatible regexes when not compiled with USE_LIBPCRE' >&2; exit 128"
    wrapper.write_text(f'#!/bin/sh\ncase "$*" in *--perl-regexp*) {refusal};; esac\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert snapshot.search("^(re)+load", 5) == [SearchMatch("b", 1, "reload")]
    assert snapshot.files_mentioning(["load"]) == {"load": {"a"}}


def test_hundreds_of_long_words_are_looked_for_at_once(tmp_path):
    words = [f"w{number}_{'long' * 12}" for number in range(600)]
    assert make_snapshot(tmp_path, {"a.py": words[-1]}).files_mentioning(words) == {words[-1]: {"a.py"}}
