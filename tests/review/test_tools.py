import shutil

import pytest

from bot.review.reading import Reader
from tests.support import sample
from tests.support.model import REAL_QUOTE, USUAL, call, finding, verdict
from tests.support.repos import Submodule, Symlink, make_snapshot

SECRET = "outside the repository"


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    path = tmp_path_factory.mktemp("tools") / "private.txt"
    path.write_text(SECRET)
    return path


@pytest.fixture(scope="module")
def ask(outside):
    files = sample.BASE | {
        "long.txt": "".join(f"row {n}\n" for n in range(1, 1001)),
        "wide.txt": f"{'w' * 5000}\n" * 100,
        "logo.png": b"\x89PNG\0\0\0\0\1\2",
        "latin.txt": b"caf\xe9\n",
        "link.txt": Symlink(str(outside)),
        "up": Symlink(str(outside.parent)),
        "libs/money": Submodule(),
        **{f"many/{n:03}.txt": "" for n in range(310)},
    }
    reader = Reader(make_snapshot(outside.parent, files))
    return lambda tool, **arguments: reader.answer(tool, arguments)


def test_a_file_is_read_with_its_line_numbers(ask):
    assert ask("read_file", path="./long.txt", startLine=7, endLine=8).text.split("\n")[1:] == ["7|row 7", "8|row 8"]
    assert "1|caf\ufffd" in ask("read_file", path="latin.txt", startLine=None, endLine=None).text


def test_a_read_is_bounded_and_says_where_it_stopped(ask):
    assert "Lines 1 to 400 of 1000" in ask("read_file", path="long.txt").text
    assert "has 1000 lines" in ask("read_file", path="long.txt", startLine=5000).text
    heading, *lines = ask("read_file", path="wide.txt").text.split("\n")
    assert f"Lines 1 to {len(lines)} of 100" in heading
    assert sum(map(len, lines)) <= 40_000


def test_a_wrong_folder_is_answered_with_the_right_one(ask):
    result = ask("read_file", path="src/plans.py")
    assert (result.is_error, "billing/plans.py" in result.text) == (True, True)


def test_search_finds_lines_and_can_be_narrowed(ask):
    assert ask("search", pattern=r"def \w+_months").text == "- billing/plans.py:4|def plan_months(form):"
    assert ask("search", pattern="plan_months", path="many/").text == "Nothing matches."
    crowded = ask("search", pattern="^row").text
    assert (crowded.count("long.txt:"), "more matches" in crowded) == (60, True)


def test_a_symbol_is_shown_whole(ask):
    assert f"5|    {REAL_QUOTE['quote']}" in ask("find_symbol", name="plan_months").text
    assert "No definition" in ask("find_symbol", name="plan_years").text


def test_a_listing_shows_one_folder(ask):
    assert ask("list_files", path="billing").text == "- billing/invoice.py\n- billing/plans.py"
    assert {"README.md", "billing/"} <= set(ask("list_files").text.split())
    assert ask("list_files", path="many").text.endswith("And 10 more.")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read_file", {}, "path"),
        ("read_file", {"path": ["a.py"]}, "path"),
        ("read_file", {"path": "long.txt", "startLine": "top"}, "startLine"),
        ("read_file", {"path": "logo.png"}, "binary"),
        ("read_file", {"path": "a\0\ud800"}, ""),
        ("read_file", {"path": "libs/money/round.py"}, "libs/money is a submodule"),
        ("list_files", {"path": "libs/money"}, "libs/money is a submodule"),
        ("search", {"pattern": "("}, "regular expression"),
        ("search", {"pattern": "a\nb"}, "one line"),
        ("find_symbol", {"name": 7}, "name"),
        ("bash", {"command": "true"}, "not available"),
    ],
)
def test_a_bad_call_is_answered_with_its_cause(ask, tool, arguments, cause):
    result = ask(tool, **arguments)
    assert result.is_error
    assert cause.encode() in result.text.encode()


def test_no_path_and_no_link_leads_out_of_the_repository(ask, outside):
    for path in (str(outside), "../private.txt", "billing/../../private.txt", "link.txt", "up/private.txt", "config"):
        result = ask("read_file", path=path)
        assert (result.is_error, SECRET in result.text) == (True, False)
    assert all("private.txt" not in ask("list_files", path=path).text for path in ("..", "up", str(outside.parent)))
    assert all(ask("search", pattern=SECRET, path=path).text == "Nothing matches." for path in ("", "..", "up"))


def test_every_stage_has_the_same_six_tools_and_they_read_the_head(review, model):
    model.findings = [finding(severity="critical"), finding(confidence=0.6, title="Cents are lost", message="Round.")]
    model.on("find", call("search", pattern="def instalment") + call("find_symbol", name="instalment"), USUAL)
    review()
    assert ["def instalment" in result for result in model.requests[1].tool_results] == [True, True]
    assert model.stages == ["find", "find", "meta-review", "second-look"]
    assert {tuple(request.tools) for request in model.requests} == {
        ("read_file", "search", "find_symbol", "list_files", "report_findings", "report_verdicts")
    }


def losing_the_repository(folder, reply):
    def answer(request):
        for repository in folder.glob("*.git"):
            shutil.rmtree(repository)
        return reply

    return answer


def test_a_proof_that_git_cannot_read_leaves_the_finding_standing(review, model, tmp_path):
    model.findings = [finding(severity="critical")]
    proof = {"quote": "months are checked here", "quoteFile": "notes.txt"}
    model.on("second-look", losing_the_repository(tmp_path, verdict("reject", **proof)))
    assert len(review(base={"notes.txt": proof["quote"]}).findings) == 1
