"""The diff model and comment placement, against what git itself prints."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.local import local_change
from tests.support.anchors import edges, misplacements, misreadings, shown_by_git
from tests.support.repos import BareRepo

NAMES = ["a.py", "b c.py", "é/d", 'q"\\', "tab\t", "b/b"]
AWKWARD = [b"", b"-- a/x", b"++ b/x", b"@@ -1 +1 @@", b"\\ No newline", b"\f", b"x\ry", b"crlf\r", b"caf\xe9", b" "]
LINES = st.lists(st.sampled_from(AWKWARD), max_size=3)
EDITS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), LINES), max_size=4)
FATES = st.sampled_from(["edited", "edited", "moved", "added", "deleted"])
FILES = st.dictionaries(st.sampled_from(NAMES), st.tuples(st.integers(0, 40), EDITS, EDITS, FATES), min_size=2)


def edited(lines, edits):
    lines = list(lines)
    for at, count, new in edits:
        lines[at : at + count] = new
    return lines


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(FILES)
def test_lines_are_numbered_as_git_does_and_a_comment_is_placed_exactly_where_git_shows_its_lines(files):
    before, after = {}, {}
    for name, (length, history, edits, fate) in files.items():
        old = edited((f"{name!a} {number}".encode() for number in range(length)), history)
        if fate != "added":
            before[name], after[name] = b"\n".join(old), None
        if fate != "deleted":
            after[f"{name}2" if fate == "moved" else name] = b"\n".join(edited(old, edits))
    with TemporaryDirectory() as folder:
        repo = BareRepo(f"{folder}/repo")
        base, head = repo.commits("main", [before, after])
        shown, change = shown_by_git(repo.path, base, head), load_change(Git(repo.path), base, head)
        with local_change(Path(folder), diff=repo.raw("diff", base, head)) as alone:
            for files in change.files, alone.change.files:
                assert {file.path for file in files if file.hunks} == {path for path in shown if shown[path]}
                for file in files:
                    hunks = shown[file.path]
                    assert [*misreadings(file, hunks), *misplacements(file, hunks, [*edges(hunks), (1, 99)])] == []
