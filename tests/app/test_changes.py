"""Changes of every shape, as their authors see them reviewed."""

import gzip

import pytest

from tests.support.model import finding
from tests.support.repos import Submodule, Symlink
from tests.support.sample import BEFORE, BUGGY, CALLER, CHANGE, FILE


def test_a_moved_file_is_not_new_code_and_comments_use_its_new_path(app, repo, model):
    padding = "".join(f"LIMIT_{n} = {n}\n" for n in range(30))
    repo.commit({FILE: BEFORE + padding})
    model.findings = [finding(file="billing/bill.py")]
    moves = {FILE: None, "billing/bill.py": BUGGY + padding, "billing/plans.py": None, "billing/terms.py": CALLER}
    [thread] = app.review(repo, moves).threads

    assert (thread.path, thread.line) == ("billing/bill.py", 10)
    assert all(path in model.shown() for path in moves)
    assert "\n 40|LIMIT_29" in model.shown()  # as context, and not as an added line


def test_an_archive_is_skipped_and_latin_1_is_read_but_gets_no_one_click_fix(app, repo, model):
    latin = finding(file="b_menu.py", line=2, quote="return price / guests", title="No guests", suggestion="return 0")
    model.findings = [finding(), latin]
    menu = b"def share(price, guests):  # caf\xe9\n    return price / guests\n"
    pull = app.review(repo, {"a.tar.gz": gzip.compress(b"archive"), "b_menu.py": menu} | CHANGE)

    threads = {thread.path: thread.body for thread in pull.threads}
    assert threads.keys() == {"b_menu.py", FILE}
    assert "```suggestion" not in threads["b_menu.py"]
    assert "café" in model.shown()
    assert "`a.tar.gz`: binary" in pull.check.text


def test_links_and_submodules_are_not_reviewed_as_source(app, repo, model):
    repo.commit({"engine": Submodule("1" * 40)})
    pull = app.review(repo, CHANGE | {"engine": Submodule("2" * 40), "alias.py": Symlink(FILE)})

    assert "incomplete" in pull.check.title
    assert pull.check.conclusion == "neutral"
    assert "`engine`: it is a submodule" in pull.check.summary
    assert "`alias.py`: symlink" in pull.check.text
    assert "submodule" in model.asked("find")[0].text


def test_comments_carry_awkward_paths_as_they_are(app, repo, model):
    paths = ["café/menu.py", "my docs/run me.py", "lib/x b/y.py"]
    model.findings = [finding(file=path) for path in paths]
    pull = app.review(repo, dict.fromkeys(paths, BUGGY))

    assert sorted(thread.path for thread in pull.threads) == sorted(paths)


def test_a_finding_about_removed_code_goes_on_the_old_side(app, repo, model):
    guard = "def refund(user):\n    require_permission(user, 'refund')\n"
    repo.commit({"auth.py": guard, "test_auth.py": "def test_refund():\n    assert refund(admin)\n"})
    model.findings = [finding(file="auth.py", line=2, quote="require_permission(user, 'refund')", suggestion="pass")]
    [thread] = app.review(repo, {"auth.py": "", "test_auth.py": None}).threads

    assert (thread.path, thread.line, thread.side) == ("auth.py", 2, "LEFT")
    assert "```suggestion" not in thread.body


@pytest.mark.parametrize("fork", [False, True])
def test_what_the_base_branch_gained_is_never_the_authors_work(app, repo, model, fork):
    cut = repo.git.tip("main")
    repo.commit({"other.py": "UNRELATED_WORK = 1\n"})
    pull = app.review(repo, start=cut, fork=fork)
    pull.merge_base_in()

    assert "I reviewed 1 file" in app.wait_for_check(pull).summary
    assert "UNRELATED_WORK" not in model.shown()
    assert model.stages == ["find"]


@pytest.mark.parametrize(("fork", "branch"), [(True, "topic"), (True, "main"), ("deleted", "main")])
def test_a_fork_is_reviewed_through_the_base_repository(app, repo, github, fork, branch):
    pull = app.review(repo, by="stranger", fork=fork, branch=branch)

    assert [(thread.path, thread.commit_id) for thread in pull.threads] == [(FILE, pull.head_sha)]
    assert all(f"/{repo.full_name}.git/" in call.path for call in github.calls_to("git"))
