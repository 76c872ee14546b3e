import gzip
import random

import pytest

from bot.changes.change import FileStatus
from bot.changes.content import MAX_FILE_BYTES
from bot.changes.diff import MAX_CHANGE_BYTES, MAX_PATCH_LINES, MISSING_CONTENT, load_change, patch_id
from bot.changes.git import Git, GitError
from bot.changes.snapshot import EntryKind
from tests.support.repos import BareRepo, Checkout, Executable, Submodule, Symlink, make_change

TEXT = "".join(f"line {n}\n" for n in range(1, 31))
ARCHIVE = gzip.compress(TEXT.encode(), mtime=0)


def added(file):
    return [(line.new, line.text) for line in file.added]


def removed(file):
    return [(line.old, line.text) for line in file.removed]


def test_an_edit_has_three_lines_of_context_and_names_its_function(tmp_path):
    source = f"def f():\n{TEXT.replace('line', '    line')}"
    (file,) = make_change(tmp_path, {"a.py": source}, {"a.py": source.replace("line 10", "ten")}).files
    (hunk,) = file.hunks
    assert [line.new for line in hunk.lines] == [8, 9, 10, None, 11, 12, 13, 14]
    assert hunk.section == "def f():"


def test_a_moved_file_shows_only_what_was_edited(tmp_path):
    other = TEXT.replace("line", "another row")
    moves = {"a.py": None, "b.py": TEXT, "c.py": None, "d.py": other.replace("row 7", "7")}
    moved, edited = make_change(tmp_path, {"a.py": TEXT, "c.py": other}, moves).files
    assert (moved.status, moved.old_path, moved.path, moved.hunks) == (FileStatus.RENAMED, "a.py", "b.py", ())
    assert (edited.status, edited.old_path, edited.path) == (FileStatus.RENAMED, "c.py", "d.py")
    assert added(edited) == [(7, "another 7")]


def test_an_archive_and_latin_1_do_not_hide_the_file_after_them(tmp_path):
    archive, latin, good = make_change(tmp_path, {}, {"a.gz": ARCHIVE, "b.py": b"caf\xe9\n", "c.py": "bug\n"}).files
    assert (archive.binary, archive.hunks) == (True, ())
    assert (added(latin), added(good)) == ([(1, "café")], [(1, "bug")])


@pytest.mark.parametrize("source", ["x\0=1\n", "# \0\0\0\n" + TEXT, TEXT * 100 + "\0" * 9000])
def test_stray_nul_bytes_leave_source_readable(tmp_path, source):
    (file,) = make_change(tmp_path, {}, {"a.py": source}).files
    assert "".join(line.text + line.ending for line in file.added) == source


def test_text_that_replaces_a_binary_is_all_new(tmp_path):
    (file,) = make_change(tmp_path, {"a.py": ARCHIVE}, {"a.py": "run()\n"}).files
    assert (file.binary, added(file), removed(file)) == (False, [(1, "run()")], [])


def test_links_and_submodules_are_told_by_mode_and_have_no_source(tmp_path):
    base = {"lib": Submodule("1" * 40), "to_link": "old\n", "to_file": Symlink("x")}
    head = {"lib": Submodule("2" * 40), "to_link": Symlink("y"), "to_file": "new\n", "alias.py": Symlink("z")}
    files = make_change(tmp_path, base, head).files
    assert [(f.path, f.old_kind, f.kind, removed(f), added(f)) for f in files] == [
        ("alias.py", None, EntryKind.SYMLINK, [], []),
        ("lib", EntryKind.SUBMODULE, EntryKind.SUBMODULE, [], []),
        ("to_file", EntryKind.SYMLINK, EntryKind.FILE, [], [(1, "new")]),
        ("to_link", EntryKind.FILE, EntryKind.SYMLINK, [(1, "old")], []),
    ]
    assert not any(file.unreadable or file.mode_change for file in files)


def test_a_change_of_mode_alone_is_listed(tmp_path):
    (file,) = make_change(tmp_path, {"run": TEXT}, {"run": Executable(TEXT)}).files
    assert (file.status, file.mode_change, file.hunks) == (FileStatus.MODIFIED, ("100644", "100755"), ())


def test_awkward_paths_arrive_as_they_are(tmp_path):
    paths = ["café/menu.py", "my docs/run me.py", "lib/x b/y.py", 'q"\\.py', "a\tb\nc.py", "-rf", ":(top)*"]
    change = make_change(tmp_path, {}, {path: f"bug {n}\n" for n, path in enumerate(paths)})
    assert [added(change.by_path[path]) for path in paths] == [[(1, f"bug {n}")] for n in range(len(paths))]


def test_paths_that_are_not_utf_8_stay_apart_and_readable(tmp_path):
    change = make_change(tmp_path, {}, {b"\xe8.py": "grave\n", b"\xe9.py": "acute\n"})
    assert {f.path: change.head.text(f.path) for f in change.files} == {r"\xe8.py": "grave\n", r"\xe9.py": "acute\n"}


def test_a_change_that_only_removes_keeps_its_lines(tmp_path):
    emptied, deleted = make_change(tmp_path, {"a.py": "check()\n", "t.py": "t()\n"}, {"a.py": "", "t.py": None}).files
    assert (emptied.status, removed(emptied)) == (FileStatus.MODIFIED, [(1, "check()")])
    assert (deleted.status, deleted.path, deleted.kind, removed(deleted)) == (
        FileStatus.DELETED,
        "t.py",
        None,
        [(1, "t()")],
    )


def test_only_a_line_feed_ends_a_line(tmp_path):
    (file,) = make_change(tmp_path, {}, {"a.py": "a\r\nb\fc\nd\re\u2028f\nlast"}).files
    assert added(file) == [(1, "a"), (2, "b\fc"), (3, "d\re\u2028f"), (4, "last")]
    assert [line.ending for line in file.added] == ["\r\n", "\n", "\n", ""]


def test_equal_trees_are_an_empty_change_and_a_missing_one_is_an_error(tmp_path):
    repo = BareRepo(tmp_path / "r")
    first, _, reverted = repo.commits("main", [{"a": "1\n"}, {"a": "2\n"}, {"a": "1\n"}])
    assert load_change(Git(repo.path), first, reverted).files == ()
    with pytest.raises(GitError):
        load_change(Git(repo.path), first, "f" * 40)


def test_large_files_are_named_and_do_not_cost_the_small_ones(tmp_path):
    large = "a line that is long enough to add up\n" * 60_000
    head = {
        "huge.py": "x" * (MAX_FILE_BYTES + 1),
        "huge.zip": ARCHIVE + bytes(MAX_FILE_BYTES),
        "large.py": large + "edit\n",
        "many.csv": "1\n" * (MAX_PATCH_LINES + 1),
        "z.py": "bug\n",
    }
    huge, archive, edited, many, small = make_change(tmp_path, {"large.py": large}, head).files
    assert (huge.unreadable, huge.hunks) == ("it is larger than 4 MB", ())
    assert (archive.binary, archive.unreadable) == (True, None)
    assert (many.unreadable, many.hunks) == ("its diff is over 1 MB or 50,000 lines", ())
    assert (added(edited), added(small)) == ([(60_001, "edit")], [(1, "bug")])


def test_moving_a_huge_file_leaves_nothing_unread(tmp_path):
    huge = "x" * (MAX_FILE_BYTES + 1)
    (file,) = make_change(tmp_path, {"a": huge}, {"a": None, "b": huge}).files
    assert (file.status, file.unreadable) == (FileStatus.RENAMED, None)


def test_past_the_limit_for_a_whole_change_the_largest_files_are_left_out(tmp_path):
    bulk = {f"data{n:02}": f"{n:02}{'x' * 98_997}\n" * 10 for n in range(MAX_CHANGE_BYTES // 990_000 + 1)}
    change = make_change(tmp_path, {}, {**bulk, "z.py": "bug\n"})
    assert [file.path for file in change.files if file.unreadable] == [max(bulk)]
    assert added(change.by_path["z.py"]) == [(1, "bug")]


def test_a_blob_that_the_clone_lacks_makes_only_its_own_file_unreadable(tmp_path):
    repo = BareRepo(tmp_path / "r")
    base, head = repo.commits("main", [{"gone.py": TEXT}, {"gone.py": None, "new.py": "bug\n"}])
    blob = repo.sha(f"{base}:gone.py")
    (repo.path / "objects" / blob[:2] / blob[2:]).unlink()
    change = load_change(Git(repo.path), base, head)
    gone, new = change.files
    assert (gone.unreadable, added(new)) == (MISSING_CONTENT, [(1, "bug")])
    assert (change.base.read("gone.py"), change.base.search("line", 5)) == (None, [])


def test_attributes_and_configuration_neither_hide_lines_nor_run_programs(tmp_path):
    checkout = Checkout(tmp_path / "c")
    base = checkout.commit({".gitattributes": "a.py -diff\nb.py diff=spy\n"})
    head = checkout.commit({"a.py": "bug\n", "b.py": "bug\n"})
    for key in ("diff.spy.textconv", "diff.external", "core.fsmonitor"):
        checkout.git("config", key, f"touch {tmp_path}/ran #")
    change = load_change(Git(checkout.path / ".git"), base, head)
    assert [added(file) for file in change.files] == [[(1, "bug")]] * 2
    assert [match.path for match in change.head.search("bug", 5)] == ["a.py", "b.py"]
    assert not (tmp_path / "ran").exists()


def test_a_patch_keeps_its_id_when_the_lines_around_it_change(tmp_path):
    rebased = "new\n" * 9 + TEXT.replace("line 11\n", "eleven\n")
    before, after = (make_change(tmp_path, {"a": t}, {"a": t.replace("line 10", "ten")}) for t in (TEXT, rebased))
    assert patch_id(before.files[0]) == patch_id(after.files[0])


def test_every_other_difference_gives_a_patch_another_id(tmp_path):
    texts = [TEXT + ending for ending in ("x\n", " x\n", "x\r\n", "x", "x\nx\n")] + ["x\n" + TEXT + "x\n"]
    others = [None, Executable(TEXT), Executable(TEXT + "x\n"), Symlink("x"), Symlink("y"), ARCHIVE, ARCHIVE + b"x"]
    others += [Submodule("1" * 40), Submodule("2" * 40), "x" * 1_000_001, "y" * 1_000_001]
    changes = [make_change(tmp_path, {"a": TEXT}, {"a": value}) for value in texts + others]
    changes += [make_change(tmp_path, {}, {"a": value}) for value in (TEXT, Executable(TEXT))]
    assert len({patch_id(change.files[0]) for change in changes}) == len(changes)


PIECES = [b"a", b"b", b"c", b"", b"-- a/x", b"++ b/x", b"@@ -1 +1 @@", b"diff --git a/1 b/1", b"\\ No newline"]
PIECES += [b"\f", b"x\ry", b"crlf\r", b"\tindent "]


def random_edit(rng, content, pieces):
    lines = content.split(b"\n")
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 3)] = rng.choices(pieces, k=rng.randint(0, 3))
    return b"\n".join(lines)


@pytest.mark.parametrize("seed", range(10))
def test_random_hunks_rebuild_both_sides_and_cover_the_lines_that_git_shows(tmp_path, seed):
    rng = random.Random(seed)
    encoding, word = [("utf-8", "é\u2028"), ("cp1252", "café")][seed % 2]
    pieces = [*PIECES, word.encode(encoding)]
    base = {f"d {n}/é": b"\n".join(rng.choices(pieces, k=rng.randint(0, 60))) for n in range(25)}
    head = {}
    for path, content in base.items():
        edited = random_edit(rng, content, pieces)
        head |= rng.choice([{path: edited}, {path: edited}, {path: None}, {path: None, f"{path}.moved": edited}])
    repo = BareRepo(tmp_path / "r")
    old, new = repo.commits("main", [base, head])
    change = load_change(Git(repo.path), old, new)

    assert [f.path for f in change.files] == repo.git("diff", "-z", "--name-only", old, new).split("\0")[:-1]
    for file in change.files:
        before, after = (
            [line.decode(encoding) for line in keep_ends(files.get(path) or b"")]
            for files, path in ((base, file.old_path), (head, file.path))
        )
        for line in file.lines:
            assert line.added or before[line.old - 1] == line.text + line.ending
            assert line.removed or after[line.new - 1] == line.text + line.ending
        gone, fresh = {line.old for line in file.removed}, {line.new for line in file.added}
        kept = [text for number, text in enumerate(before, 1) if number not in gone]
        assert kept == [text for number, text in enumerate(after, 1) if number not in fresh]
    headers = [line for line in repo.raw("diff", old, new).split(b"\n") if line.startswith(b"@@ ")]
    ours = [[line.new for line in hunk.lines if line.new] for file in change.files for hunk in file.hunks]
    assert ours == [new_lines_of(header) for header in headers]


def keep_ends(content):
    *whole, last = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def new_lines_of(header):
    start, _, count = header.split()[2].partition(b",")
    return list(range(int(start), int(start) + int(count or 1)))


def test_a_line_is_followed_past_what_was_added_and_removed_around_it(tmp_path):
    edited = TEXT.replace("line 5\n", "line 5\none\ntwo\nthree\n").replace("line 20\nline 21\n", "instead\n")
    [file] = make_change(tmp_path, {"a.txt": TEXT}, {"a.txt": edited}).files

    found = [edited.splitlines()[file.shifted(number) - 1] for number in range(1, 31)]

    assert found == ["instead" if line in ("line 20", "line 21") else line for line in TEXT.splitlines()]
