"""Mining a selection from a repository's history."""

from ruamel.yaml import YAML

from tests.support.repos import Checkout
from tests.support.sample import BUGGY, FILE, FIXED


def mined(keeneye, repo):
    return YAML(typ="safe").load(keeneye("eval", "mine", repo.path, "--name", "acme/shop", exits=0).stdout)


def by_arm(selection):
    return {case["arm"]: case for case in selection["cases"]}


def test_a_mined_selection_can_be_run_and_its_judge_sees_the_fix(shop, keeneye, model):
    shop.selection = mined(keeneye, shop.repo)

    shop.run("--arm", "introduced")

    commits = {arm: case["commit"] for arm, case in by_arm(shop.selection).items()}
    assert commits == {"pre-fix": shop.fix, "repaired": shop.fix, "clean": shop.refactor, "introduced": shop.bug}
    assert "max(months, 1)" in model.shown("judge")
    assert "max(months, 1)" not in model.shown("find")
    summary = shop.report()
    assert (summary["facts"]["labels"], summary["cases"][0]["located"]) == (["mined"], 1)


def test_a_defect_is_followed_back_through_a_rename_and_moved_lines_to_its_merge(tmp_path, keeneye):
    repo, first_name = Checkout(tmp_path / "repo"), "café menu.py"
    repo.commit({"README.md": "Shop\n"})
    repo.branch("topic")
    repo.commit({first_name: BUGGY})
    repo.switch("main")
    repo.git("merge", "--no-ff", "--message", "Merge pull request #1 from dev/topic\n\nRefactor billing", "topic")
    merge = repo.sha()
    repo.commit({first_name: None, FILE: "import os\n\n" + BUGGY}, "Move it")
    repo.commit({FILE: "import sys\n\n" + FIXED}, "Fix empty plans (#2)")

    cases = by_arm(mined(keeneye, repo))

    assert cases["introduced"]["commit"] == merge
    assert cases["introduced"]["defects"][0]["places"] == [{"file": first_name, "first": 10, "last": 10}]
    assert cases["pre-fix"]["defects"][0]["places"] == [{"file": FILE, "first": 12, "last": 12}]
    assert "clean" not in cases


def test_a_fix_that_only_adds_lines_has_a_place_but_no_origin(tmp_path, keeneye):
    repo = Checkout(tmp_path / "repo")
    repo.commit({"README.md": "Shop\n"})
    repo.commit({FILE: BUGGY})
    repo.commit(
        {FILE: BUGGY.replace("    return due //", "    months = months or 1\n    return due //")}, "Fix a crash"
    )

    cases = by_arm(mined(keeneye, repo))

    assert {arm: case["defects"][0]["places"] for arm, case in cases.items()} == {
        "pre-fix": [{"file": FILE, "first": 9, "last": 9}],
        "repaired": [{"file": FILE, "first": 9, "last": 10}],
    }


def test_fixes_of_typos_tests_and_comments_are_not_bugs(tmp_path, keeneye):
    repo = Checkout(tmp_path / "repo")
    repo.commit({FILE: BUGGY})
    repo.commit({FILE: FIXED}, "Fix a typo")
    repo.commit({"tests/test_invoice.py": "x = 1\n"}, "Fix the rounding")
    repo.commit({FILE: FIXED + "# In cents.\n"}, "Fix the unit")

    assert "No commit here is titled as a fix" in keeneye("eval", "mine", repo.path, exits=2).stderr
