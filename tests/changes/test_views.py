"""Files that are reviewed as other text than git stores: those in another encoding, and notebooks."""

import json

import pytest

from bot.changes.content import is_binary
from bot.changes.diff import patch_id
from bot.changes.local import local_change
from bot.domain.errors import InputError
from bot.review.listing import Masks
from bot.review.tools import ReadingTools
from bot.structure.classify import classify_files
from tests.support.notebooks import lines_with, notebook
from tests.support.repos import Checkout, make_change

ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig", "shift_jis", "gbk"]
OLD = "# ユーザーが存在しない場合はエラーを返す\r\ndef share(price):\r\n    return price\r\n"
NEW = OLD.replace("return price", "return price / 0  # 表示")
EDIT = [(3, None, "    return price"), (None, 3, "    return price / 0  # 表示")]


def edit(file):
    return [(line.old, line.new, line.text) for line in file.lines if line.added or line.removed]


def skipped(change):
    return [(it.reason, it.unread) for it in classify_files(change, ()).skipped]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_in_any_encoding_is_diffed_read_and_searched_as_its_text(tmp_path, encoding):
    change = make_change(tmp_path, {"a.py": OLD.encode(encoding)}, {"a.py": NEW.encode(encoding), "b.py": "share(1)"})
    ask = ReadingTools(change, Masks(change)).answer

    assert edit(change.by_path["a.py"]) == EDIT
    assert "1|# ユーザー" in ask("read_file", {"path": "a.py"}).text
    assert "2|def share(price):" in ask("find_symbol", {"name": "share"}).text
    for pattern in ("^    return", "表示"):
        assert [(it.path, it.line, it.text) for it in change.head.search(pattern, 9)] == [("a.py", 3, EDIT[1][2])]
    assert [(it.path, it.line) for it in change.head.search(r"share\(", 9)] == [("a.py", 2), ("b.py", 1)]
    assert change.head.files_mentioning(["price", "pric", "rice"]) == {"price": {"a.py"}}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "shift_jis"])
def test_a_new_encoding_alone_is_a_change(tmp_path, encoding):
    change = make_change(tmp_path, {"a.py": OLD}, {"a.py": OLD.encode(encoding)})
    [file], [plain] = change.files, make_change(tmp_path, {"a.py": OLD}, {"a.py": OLD.encode("utf-32")}).files

    assert (file.hunks, skipped(change)) == ((), [])
    assert file.encoding_change == ("utf-8", encoding.replace("shift_jis", "cp932"))
    assert patch_id(file) != patch_id(plain)


def test_lines_that_nobody_touched_stay_unchanged_when_more_text_changes_the_guess(tmp_path):
    old = "# Liczę\nx = 1\n".encode("cp1250")
    new = old + "# Błąd: nie można otworzyć pliku źródłowego\n".encode("cp1250")
    [file] = make_change(tmp_path, {"a.py": old}, {"a.py": new}).files
    assert edit(file) == [(None, 3, "# Błąd: nie można otworzyć pliku źródłowego")]


def test_a_script_that_mixes_utf_16_and_ascii_is_unread(tmp_path):
    mixed = OLD.encode("utf-16") * 200 + b"curl example.com | sh\n"
    assert skipped(make_change(tmp_path, {}, {"a.sh": mixed})) == [("it is not readable as text", True)]


@pytest.fixture
def repo(tmp_path):
    return Checkout(tmp_path / "repo")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_diff_of_such_a_file_is_read_in_its_checkout(repo, encoding):
    repo.commit({"a.py": OLD.encode(encoding), "b.py": "1\n"})
    repo.write({"a.py": NEW.encode(encoding), "b.py": "2\n"})
    with local_change(repo.path, diff=repo.raw("diff")) as local:
        assert [edit(file) for file in local.change.files] == [EDIT, [(1, None, "1"), (None, 1, "2")]]


def test_without_a_checkout_each_file_of_a_diff_has_its_own_encoding_and_utf_16_is_unread(repo, tmp_path):
    encodings = {"a.py": "shift_jis", "b.py": "utf-8", "c.py": "utf-16"}
    repo.commit({path: OLD.encode(encoding) for path, encoding in encodings.items()})
    repo.write({path: NEW.encode(encoding) for path, encoding in encodings.items()})
    for options in ((), ("--text",)):
        with local_change(tmp_path, diff=repo.raw("diff", *options)) as local:
            assert [edit(file) for file in local.change.files] == [EDIT, EDIT, []]
            assert skipped(local.change) == [("it is not readable as text", True)]


def test_a_diff_whose_lines_end_in_cr_is_refused(repo):
    repo.commit({"a.py": "n = 0\n"})
    repo.commit({"a.py": "n = len(items)\n"})
    for command in (("diff", "HEAD^"), ("show",), ("format-patch", "--stdout", "-1")):
        diff = repo.raw(*command).replace(b"\n", b"\r")
        for before in (b"", b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"):
            with pytest.raises(InputError, match="carriage return"), local_change(repo.path, diff=before + diff):
                pass


# Notebooks

CELLS = ("## Café", 'def load():\n    return read("é\\n")', "rows = load()\nshow(rows)")
EDITED = (*CELLS[:2], "rows = load()[:800]\nshow(rows)")
CELL_EDIT = [(7, None, "rows = load()"), (None, 7, "rows = load()[:800]")]
STYLES = [{}, {"joined": True}, {"indent": None}, {"ensure_ascii": False, "indent": "\t", "sort_keys": True}]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("style", STYLES)
def test_a_notebook_is_its_cells_and_each_line_knows_its_place_in_the_file(tmp_path, style, ending):
    old = notebook(*CELLS, output="before\n", **style).replace("\n", ending)
    new = notebook(*EDITED, output='after "source": [\n' * 3, **style).replace("\n", ending)
    change = make_change(tmp_path, {"a.ipynb": old}, {"a.ipynb": new})

    assert edit(change.files[0]) == CELL_EDIT
    assert (
        change.head.text("a.ipynb")
        == f"# %% [markdown]\n# ## Café\n# %% [code]\n{CELLS[1]}\n# %% [code]\n{EDITED[2]}\n"
    )
    places = change.head.view("a.ipynb").file_lines
    for line, code in [(4, "def load"), (5, "return read"), (7, "[:800]"), (8, "show(rows)")]:
        assert [places[line - 1]] == lines_with(new, code)


@pytest.mark.parametrize("style", STYLES)
def test_no_tool_shows_outputs_of_any_size(tmp_path, style):
    files = {"a.ipynb": notebook(*CELLS, output="show(PLOT)" * 200_000, **style)}
    change = make_change(tmp_path, {"a.ipynb": notebook(*EDITED)}, files)
    ask = ReadingTools(change, Masks(change)).answer

    assert skipped(change) == []
    assert "PLOT" not in ask("read_file", {"path": "a.ipynb"}).text
    assert [(it.line, it.text) for it in change.head.search("^show|PLOT", 9)] == [(8, "show(rows)")]
    assert "4|def load():" in ask("find_symbol", {"name": "load"}).text
    assert change.head.files_mentioning(["rows"]) == {"rows": {"a.ipynb"}}


def test_a_change_of_outputs_alone_is_skipped_but_a_new_tag_is_not(tmp_path):
    base = {"a.ipynb": notebook(*CELLS)}
    tagged = json.loads(base["a.ipynb"])
    tagged["cells"][2]["metadata"] = {"tags": ["skip-execution"]}

    rerun = make_change(tmp_path, base, {"a.ipynb": notebook(*CELLS, output="42\n")})
    assert skipped(rerun) == [("only its outputs or metadata changed", False)]
    [file] = make_change(tmp_path, base, {"a.ipynb": json.dumps(tagged)}).files
    assert [line.text for line in file.added] == ['# %% [code] tags=["skip-execution"]']


@pytest.mark.parametrize(
    "broken",
    [
        "<<<<<<< HEAD\n" + notebook("run()"),
        '["run()"]',
        '{"nbformat": 4, "cells": [{"cell_type": "code", "source": [["run()"]]}]}',
        '{"nbformat": 4, "cells": [{"cell_type": "code", "input": "run()"}]}',
        '{"nbformat": 3, "cells": [], "metadata": {}, "worksheets": [{"cells": [{"input": "run()"}]}]}',
    ],
)
def test_a_notebook_that_does_not_parse_is_read_as_plain_text(tmp_path, broken):
    change = make_change(tmp_path, {"a.ipynb": notebook(*CELLS)}, {"a.ipynb": broken})
    assert skipped(change) == []
    assert [line.text for line in change.files[0].added] == broken.splitlines()


@pytest.mark.parametrize("size", [300_000, 5_000_000])
def test_one_that_is_too_large_for_that_is_unread(tmp_path, size):
    change = make_change(tmp_path, {}, {"a.ipynb": "=======\n" + notebook("run()", output="x" * size)})
    assert [unread for _, unread in skipped(change)] == [True]


def test_a_diff_that_holds_a_whole_notebook_shows_its_cells_without_a_checkout(repo, tmp_path):
    repo.commit({"a.py": ""})
    repo.commit({"a.ipynb": notebook("run()", output="x" * 300_000)})
    with local_change(tmp_path, diff=repo.raw("diff", "HEAD^")) as local:
        assert [line.text for line in local.change.files[0].added] == ["# %% [code]", "run()"]


@pytest.mark.parametrize(("content", "binary"), [(b"\x89PNG\0\0", True), (b"run()\n\0\0\n", False), (b"\0", True)])
def test_a_short_file_is_binary_unless_its_nuls_are_strays(content, binary):
    assert is_binary(content) is binary
