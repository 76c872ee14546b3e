import pytest

from bot.changes.content import view_of
from bot.review.stages.ground import applicable_suggestion
from tests.support.model import finding

GO = b"func f() {\n\tx := 1\n\treturn x\n}\n"
PYTHON = b"def f(x):\n    y = x\n    return y\n"


@pytest.mark.parametrize(
    ("suggestion", "content", "applied"),
    [
        pytest.param("x := 2", GO, "\tx := 2", id="unindented"),
        pytest.param("    x := 2", GO, "\tx := 2", id="spaces for a tab"),
        pytest.param("\tx := 2\n", GO, "\tx := 2", id="final newline"),
        pytest.param("if x:\n    x = 1\n\ny = x", PYTHON, "    if x:\n        x = 1\n\n    y = x", id="a block"),
        pytest.param("        y = x", PYTHON, "        y = x", id="the indentation is the fix"),
        pytest.param('    y = "```"', PYTHON, '    y = "```"', id="a fence"),
        pytest.param("    y = 2", PYTHON.replace(b"\n", b"\r\n"), "    y = 2", id="CRLF"),
    ],
)
def test_a_suggestion_keeps_the_files_indentation(suggestion, content, applied):
    assert applicable_suggestion(suggestion, view_of(content), 2, 2) == applied


@pytest.mark.parametrize(
    ("suggestion", "content", "last"),
    [
        pytest.param("    y = x", PYTHON, 2, id="the present code"),
        pytest.param("y = x", PYTHON, 2, id="the present code, unindented"),
        pytest.param(" \n", PYTHON, 2, id="blank"),
        pytest.param("    y = 2", PYTHON, 4, id="past the end"),
        pytest.param("    y = 2", PYTHON + b"# caf\xe9\n", 2, id="Latin-1"),
        pytest.param("if y {\n    x := 2\n}", GO, 2, id="spaces among tabs"),
        pytest.param("y = 2\n    return y", PYTHON, 3, id="unclear which lines lost their indentation"),
    ],
)
def test_a_suggestion_that_would_do_nothing_or_harm_is_dropped(suggestion, content, last):
    assert applicable_suggestion(suggestion, view_of(content), 2, last) is None


FIX = "return due // max(months, 1)"


@pytest.mark.parametrize(
    ("said", "lines", "suggestion"),
    [
        pytest.param({}, (10, None), f"    {FIX}", id="on its line"),
        pytest.param({"quote": "due // months"}, (10, None), f"    {FIX}", id="a whole line for a partial quote"),
        pytest.param({"line": 9, "endLine": 10}, (9, 10), f"    {FIX}", id="lines that hold the quote"),
        pytest.param({"line": None, "endLine": 10}, (10, None), f"    {FIX}", id="no first line"),
        pytest.param({"line": 5}, (10, None), None, id="written for another line"),
        pytest.param({"quote": "due // months", "suggestion": "due // 12"}, (10, None), None, id="half a line"),
    ],
)
def test_a_suggestion_is_offered_only_for_the_lines_that_it_was_written_for(review, model, said, lines, suggestion):
    model.findings = [finding(suggestion=FIX) | said]
    [found] = review().findings
    assert ((found.line, found.end_line), found.suggestion) == (lines, suggestion)


def test_removed_code_gets_no_suggestion(review, model):
    model.findings = [finding(file="a.py", line=1, quote="check()", suggestion="check(user)")]
    [found] = review({"a.py": "run()\n"}, base={"a.py": "check()\nrun()\n"}).findings
    assert (found.side, found.suggestion) == ("base", None)
