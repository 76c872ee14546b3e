"""What a review is shown of a case, and where its findings are taken to be."""

import pytest

from bot.changes.git import Git
from bot.domain.finding import Side
from bot.evaluation.corpus import LineRange, after_change, place_at_head
from bot.evaluation.inputs import reversed_fix
from tests.support.model import call
from tests.support.repos import BareRepo, make_change
from tests.support.sample import CONFIG, FILE

LINES = [f"line {n}\n" for n in range(1, 61)]


def test_a_reversed_fix_hides_its_title_tests_and_changelog_from_the_diff_and_the_tools(shop, model):
    model.on("find", call("search", pattern="(?i)no.months") + call("list_files"))

    shop.run("--arm", "pre-fix")

    assert "-10|    return due // max(months, 1)" in model.shown()
    assert "Nothing matches" in model.shown()
    for hint in ("Fix empty plans", "test_invoice", "CHANGELOG", "divides by nothing"):
        assert hint not in model.shown()


def test_an_introducing_commit_comes_with_its_own_message_and_nothing_later(shop, model):
    shop.repo.commit({"AGENTS.md": "Mind plans without months."})
    model.on("find", call("search", pattern=r"max\(months|Mind plans"))

    shop.run("--arm", "introduced")

    assert "Add instalments" in model.shown()
    assert "Nothing matches" in model.shown()
    assert "Mind plans" not in model.shown()


def test_the_repositorys_own_policy_has_no_say(shop, model):
    exemplar = "exemplars:\n- {id: told-you, type: true-positive, category: design, diff: '+x', verdict: Beware.}\n"
    parent = shop.repo.commit({CONFIG: "ignore: ['*.py']\nknowledge: true\n", "review-exemplars.yaml": exemplar})
    shop.selection["cases"][2] |= {"parent": parent, "commit": shop.repo.commit({FILE: "def f(a=[]): ...\n"})}

    shop.run("--arm", "clean")

    assert "def f(a=[])" in model.shown()
    assert "told-you" not in model.shown()
    assert shop.results()["clean.default.1"]["knowledge"] == "off"


def test_a_reversed_fix_hides_rusts_inline_tests_and_undoes_new_and_deleted_files(tmp_path):
    source = "fn half(n: u8) -> u8 {{ {} }}\n\n#[cfg(test)]\nmod tests {{\n{}}}\n"
    before = {"src/lib.rs": source.format("n / 3", ""), "src/old.rs": "fn old() {}\n"}
    fix = {"src/lib.rs": source.format("n / 2", "    fn halves() {}\n"), "src/old.rs": None, "src/new.rs": "use a;\n"}
    repo = BareRepo(tmp_path / "repo.git")

    change = reversed_fix(Git(repo.path), *repo.commits("main", [before, fix | {"NEWS": "Halves\n"}]))

    assert {file.path: file.status for file in change.files} == {
        "src/lib.rs": "modified",
        "src/new.rs": "deleted",
        "src/old.rs": "added",
    }
    assert [line.text for line in change.by_path["src/lib.rs"].removed] == ["fn half(n: u8) -> u8 { n / 2 }"]


def test_a_clone_that_lacks_a_blob_is_reviewed_and_never_written_to(shop):
    objects = shop.repo.path / ".git/objects"
    readme = shop.repo.sha("HEAD:README.md")
    (objects / readme[:2] / readme[2:]).unlink()
    before = {path: path.stat().st_mtime_ns for path in shop.repo.path.rglob("*")}

    shop.run("--arm", "pre-fix")

    assert shop.report()["cases"][0]["located"] == 1
    assert {path: path.stat().st_mtime_ns for path in shop.repo.path.rglob("*")} == before


@pytest.mark.parametrize(
    ("old", "new"), [((5, 6), (7, 8)), ((20, 21), (22, 25)), ((41, 45), (45, 45)), ((60, 60), (59, 59))]
)
def test_lines_are_carried_across_a_change(tmp_path, old, new):
    edited = ["a\n", "b\n", *LINES[:20], "c\n", "d\n", *LINES[20:40], *LINES[45:]]
    change = make_change(tmp_path, {"old.py": "".join(LINES)}, {"old.py": None, "new.py": "".join(edited)})
    expected = LineRange(file="new.py", first=new[0], last=new[1])

    assert after_change(LineRange(file="old.py", first=old[0], last=old[1]), change) == expected
    assert place_at_head("new.py", *old, Side.BASE, change) == expected
