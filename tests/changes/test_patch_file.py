import codecs
import random
from contextlib import suppress
from itertools import product

import pytest

from bot.changes.change import FileStatus
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.local import local_change
from bot.changes.patch_apply import change_from_hunks
from bot.changes.patch_file import read_patch_file
from bot.changes.scratch import scratch_repository
from bot.changes.snapshot import split_lines
from bot.domain.errors import InputError
from tests.support.repos import Checkout, Executable, Submodule, Symlink

TEXT = "".join(f"line {n}\n" for n in range(1, 41))
EDITED = TEXT.replace("line 20\n", "twenty\n")
HUNK = b"@@ -19,3 +19,3 @@\n line 19\n-line 20\n+twenty\n line 21\n"


@pytest.fixture
def repo(tmp_path):
    checkout = Checkout(tmp_path / "repo")
    checkout.commit({"src/a.py": TEXT, "untouched.py": "u\n"})
    return checkout


@pytest.fixture
def nowhere(tmp_path):
    (tmp_path / "nowhere").mkdir()
    return tmp_path / "nowhere"


def outline(change):
    return {
        f.path: (f.old_path, f.status, f.kind, f.old_kind, f.mode_change, f.binary, f.added, f.removed)
        for f in change.files
    }


def assert_is_the_edit(local):
    (file,) = local.change.files
    assert (file.path, [(line.new, line.text) for line in file.added]) == ("src/a.py", [(20, "twenty")])
    assert not local.hunks_only
    assert split_lines(local.change.base.text("src/a.py")) == split_lines(TEXT)
    assert split_lines(local.change.head.text("src/a.py")) == split_lines(EDITED)
    assert local.change.head.text("untouched.py") == "u\n"


@pytest.mark.parametrize(
    ("place", "options"),
    [
        *product(["topic", "main", "nowhere"], [[], ["-U0"]]),
        ("topic", ["--color"]),
        ("main", ["--binary"]),
        ("nowhere", ["--no-prefix"]),
    ],
)
def test_a_git_diff_gives_the_same_change_as_its_commits(repo, nowhere, place, options):
    moved = TEXT.replace("line", "a moved row")
    base = repo.commit({"old name": moved, "gone": "-- x\n", "run": "r\n", "link": "text\n", "sub": Submodule()})
    repo.branch("topic")
    edits = {"src/a.py": "top\n" + EDITED + "++ end", "old name": None, "é b/new": moved + "x\n", "gone": None}
    edits |= {"run": Executable("r\n"), "link": Symlink("run"), "x b/empty": "", "p.png": b"\x89PNG\0\0\0"}
    head = repo.commit({**edits, "sub": Submodule("2" * 40), "dos": "a\r\n\r\n", 'q"\t': b"caf\xe9\n"})
    diff = repo.raw("diff", *options, "main", "topic")
    repo.switch("main" if place == "main" else "topic")
    with local_change(nowhere if place == "nowhere" else repo.path, diff=diff) as local:
        assert outline(local.change) == outline(load_change(Git(repo.path / ".git"), base, head))
        assert local.hunks_only == (place == "nowhere")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("src/a.py.orig\t2026-01-01 10:00:00", "src/a.py\t2026-01-01 10:00:01"),
        ("before/src/a.py", "after/src/a.py"),
        ("../copy/src/a.py", "./src/a.py"),
        ("src/a.py", "src/a.py.new"),
        ("a/src/a.py", "b/src/a.py"),
    ],
)
def test_a_plain_diff_finds_its_file_however_the_sides_were_named(repo, old, new):
    with local_change(repo.path, diff=f"diff -u x y\n--- {old}\n+++ {new}\n".encode() + HUNK) as local:
        assert_is_the_edit(local)


def test_a_translated_marker_and_text_around_the_hunks_are_understood(nowhere):
    diff = b"+++ notes\n--- a\n+++ a\n@@ -1 +1 @@\n-a\n+b\n\\ Kein Zeilenumbruch\n\n\nProperties\n\\ none\n"
    with local_change(nowhere, diff=diff) as local:
        assert (local.change.base.text("a"), local.change.head.text("a")) == ("a\n", "b")


def test_a_diff_made_in_a_subfolder_is_found_from_there(repo):
    with local_change(repo.path / "src", diff=b"--- a.py\n+++ a.py\n" + HUNK) as local:
        assert_is_the_edit(local)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\r", "").replace("\n", "\r\n").encode(),
        lambda text: text.replace("\r", "").replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", " \n").encode(),
        lambda text: text.replace("\n", "\r\r\n").encode("utf-16-le"),
    ],
    ids=["bom", "crlf", "utf-16", "trimmed", "padded", "converted twice"],
)
def test_a_diff_is_read_however_it_was_saved(repo, save, ending):
    repo.commit({"src/a.py": TEXT.replace("\n", ending)})
    repo.write({"src/a.py": EDITED.replace("\n", ending)})
    with local_change(repo.path, diff=save(repo.git("diff"))) as local:
        assert_is_the_edit(local)


@pytest.mark.parametrize("place", ["topic", "main", "nowhere"])
def test_a_series_of_mails_is_one_change_and_a_quoted_diff_is_only_its_message(repo, nowhere, place):
    quote = "--- a/phantom\n+++ b/phantom\n@@ -1 +1 @@\n-a\n+b"
    repo.branch("topic")
    repo.commit({"src/a.py": "top\n" + TEXT.replace("line 20\n", "draft\n")}, f"Spell ü out\n\n{quote}")
    repo.commit({"src/a.py": "top\n" + EDITED.replace("line 35\n", "")}, "Finish")
    mails = repo.raw("format-patch", "--stdout", "main")
    repo.switch("main" if place == "main" else "topic")
    with local_change(nowhere if place == "nowhere" else repo.path, diff=mails) as local:
        (file,) = local.change.files
        assert [(line.new, line.text) for line in file.added] == [(1, "top"), (21, "twenty")]
        assert [(line.old, line.text) for line in file.removed] == [(20, "line 20"), (35, "line 35")]
        assert (local.intent.title, local.intent.description) == ("Spell ü out", f"{quote}\n\nFinish")
        assert local.hunks_only == (place == "nowhere")


def test_lines_removed_from_the_end_are_not_taken_for_already_removed(repo):
    shorter = TEXT.removesuffix("line 40\n")
    repo.write({"src/a.py": shorter})
    diff = repo.raw("diff")
    repo.write({"src/a.py": TEXT})
    with local_change(repo.path, diff=diff) as local:
        assert local.change.head.text("src/a.py") == shorter


def test_a_diff_that_fits_nowhere_keeps_its_lines_at_their_numbers_and_the_repositorys_policy(repo):
    with local_change(repo.path, diff=b"--- a/other.py\n+++ b/other.py\n" + HUNK) as local:
        assert local.hunks_only
        assert local.change.head.text("other.py") == "\n" * 18 + "line 19\ntwenty\nline 21\n"
        assert local.change.base.search("line 20", 1)[0].line == 20
        assert [line.text for line in local.change.files[0].lines] == ["line 19", "line 20", "twenty", "line 21"]
        assert local.trusted.text("untouched.py") == "u\n"


def test_a_recursive_plain_diff_shows_new_deleted_and_binary_files(nowhere):
    diff = b"--- old/a\n+++ new/a\n@@ -0,0 +1 @@\n+a\n--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n"
    with local_change(nowhere, diff=diff + b"Binary files old/c and new/c differ\n") as local:
        assert [(file.path, file.status, file.binary) for file in local.change.files] == [
            ("a", FileStatus.ADDED, False),
            ("b", FileStatus.DELETED, False),
            ("c", FileStatus.MODIFIED, True),
        ]


@pytest.mark.parametrize("top", [b"@@ -0,0 +1 @@\n+top\n@@ -20 +21 @@", b"@@ -1 +0,0 @@\n-line 1\n@@ -20 +19 @@"])
def test_a_plain_diff_without_context_that_starts_at_the_top_is_an_edit(nowhere, top):
    with local_change(nowhere, diff=b"--- old/a\n+++ new/a\n%s\n-line 20\n+twenty\n" % top) as local:
        (file,) = local.change.files
        assert (file.status, file.removed[-1].text, file.added[-1].text) == (FileStatus.MODIFIED, "line 20", "twenty")


@pytest.mark.parametrize("diff", [b"", b" \n"])
def test_empty_input_is_an_empty_change(repo, nowhere, diff):
    repo.write({"unrelated.py": "x\n"})
    for folder in (repo.path, nowhere):
        with local_change(folder, diff=diff) as local:
            assert (local.change.files, local.hunks_only) == ((), False)


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        (b"print('hello')\n", "not a unified diff"),
        (b"\x89PNG\0\0", "not a unified diff"),
        (HUNK, "belongs to no file"),
        (b"--- a\n+++ a\n" + HUNK[:-9], "cut off or damaged in the hunk '@@ -19,3 .19,3 @@'"),
        (b"--- a\n+++ a\n@@ -1,0 +1,0 @@\n", "an empty one"),
        (b"--- a\n+++ a\n", "cut off"),
        (b"--- a\n+++ a\n" + HUNK + HUNK, "out of order"),
        (b"--- a\n+++ a\n@@ -999999999 +999999999 @@\n-a\n+b\n", "too high"),
        (b"--- ..\n+++ ..\n" + HUNK, "cannot be a path"),
        (b"diff --git a/a b/a\nnew file mode 100644\n--- a/a\n+++ /dev/null\n" + HUNK, "neither there before"),
        (b"diff --cc a.py\n", "combined diff"),
    ],
)
def test_input_that_is_no_usable_diff_is_explained(nowhere, diff, reason):
    with pytest.raises(InputError, match=reason), local_change(nowhere, diff=diff):
        pass


def test_a_garbled_line_in_gits_header_is_refused(repo):
    repo.commit({"run": "r\n"})
    repo.commit({"new": "n\n", "untouched.py": None, "run": Executable("r\n"), "src/a.py": None, "b.py": EDITED})
    diff = repo.raw("diff", "HEAD^", "HEAD")
    fields = (b"new file mode", b"deleted file mode", b"old mode", b"new mode", b"rename from", b"rename to")
    for field in (*fields, b"100755"):
        with pytest.raises(InputError, match="damaged in the header 'diff --git a/"):
            read_patch_file(diff.replace(field, field[:-1]))


def test_subversions_short_mode_is_a_plain_files():
    diff = b"diff --git a/new b/new\nnew file mode 10644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n"
    assert read_patch_file(diff) == read_patch_file(diff.replace(b"10644", b"100644"))


def test_dev_null_marks_a_new_or_deleted_file_whose_header_does_not(repo):
    diff = b"diff --git a/new b/new\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n"
    diff += b"diff --git a/untouched.py b/untouched.py\n--- a/untouched.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-u\n"
    with local_change(repo.path, diff=diff) as local:
        assert [file.status for file in local.change.files] == [FileStatus.ADDED, FileStatus.DELETED]
        assert not local.hunks_only


def test_a_mangled_diff_is_either_refused_or_agrees_with_its_snapshots(repo):
    repo.commit({"src/a.py": "top\n" + EDITED + "end", "untouched.py": None, "é": Symlink("x"), "n": "n\n"})
    lines, rng, readings = repo.raw("format-patch", "--stdout", "-1").split(b"\n"), random.Random(0), set()
    for _ in range(60):
        mangled = list(lines)
        for at in rng.sample(range(len(lines)), 2):
            mangled[at] = rng.choice([rng.choice(lines), lines[at][:-1], lines[at].replace(b"1", b"2"), b""])
        with suppress(InputError):
            readings.add(read_patch_file(b"\n".join(mangled)).patches)

    checked = 0
    for patches in readings:
        with suppress(InputError), scratch_repository(None) as git:
            change = change_from_hunks(git, patches)
            for file in change.files:
                for line in file.added:
                    assert split_lines(change.head.text(file.path))[line.new - 1] == line.text
                    checked += 1
    assert checked


def test_a_note_after_the_last_hunk_is_not_taken_for_gits_marker(repo):
    with local_change(repo.path, diff=b"--- a/src/a.py\n+++ b/src/a.py\n" + HUNK + b"\n\\o/ thanks\n") as local:
        assert_is_the_edit(local)
