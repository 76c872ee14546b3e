"""Changes of every shape, as their authors see them reviewed."""

import gzip

import pytest

from tests.support.model import finding
from tests.support.repos import Submodule, Symlink
from tests.support.sample import BEFORE, BUGGY, CALLER, CHANGE, FILE


async def test_a_comment_goes_on_a_moved_files_new_path_and_on_the_old_side_of_removed_code(bot, repo, model):
    padding = "".join(f"LIMIT_{n} = {n}\n" for n in range(30))
    guard = "def refund(user):\n    require_permission(user, 'refund')\n"
    repo.commit(
        {FILE: BEFORE + padding, "auth.py": guard, "test_auth.py": "def test_refund():\n    assert refund(admin)\n"}
    )
    model.findings = [
        finding(file="billing/bill.py"),
        finding(file="auth.py", line=2, quote="require_permission(user, 'refund')", suggestion="pass"),
    ]
    moves = {FILE: None, "billing/bill.py": BUGGY + padding, "billing/plans.py": None, "billing/terms.py": CALLER}
    pull = await bot.review(repo, moves | {"auth.py": "", "test_auth.py": None})

    removed, moved = sorted(pull.threads, key=lambda thread: thread.path)
    assert (removed.path, removed.line, removed.side) == ("auth.py", 2, "LEFT")
    assert "```suggestion" not in removed.body
    assert (moved.path, moved.line) == ("billing/bill.py", 10)
    assert all(path in model.shown() for path in moves)
    assert "\n 40|LIMIT_29" in model.shown()  # as context, and not as an added line


async def test_awkward_paths_and_latin_1_get_comments_and_an_archive_is_skipped(bot, repo, model):
    latin = finding(file="b_menu.py", line=2, quote="return price / guests", title="No guests", suggestion="return 0")
    paths = ["café/menu.py", "my docs/run me.py", "lib/x b/y.py"]
    model.findings = [latin, *(finding(file=path) for path in paths)]
    menu = b"def share(price, guests):  # caf\xe9\n    return price / guests\n"
    pull = await bot.review(
        repo, {"a.tar.gz": gzip.compress(b"archive"), "b_menu.py": menu} | dict.fromkeys(paths, BUGGY)
    )

    threads = {thread.path: thread.body for thread in pull.threads}
    assert sorted(thread.path for thread in pull.threads) == sorted(["b_menu.py", *paths])
    assert "```suggestion" not in threads["b_menu.py"]
    assert "café" in model.shown()
    assert "`a.tar.gz`: binary" in pull.check.text


async def test_links_and_submodules_are_not_reviewed_as_source(bot, repo, model):
    repo.commit({"engine": Submodule("1" * 40)})
    pull = await bot.review(repo, CHANGE | {"engine": Submodule("2" * 40), "alias.py": Symlink(FILE)})

    assert "incomplete" in pull.check.title
    assert pull.check.conclusion == "neutral"
    assert "`engine`: it is a submodule" in pull.check.summary
    assert "`alias.py`: symlink" in pull.check.text
    assert "submodule" in model.asked("find")[0].text


@pytest.mark.parametrize("fork", [True, "deleted"])
async def test_a_fork_is_reviewed_through_the_base_repository(bot, repo, github, fork):
    pull = await bot.review(repo, by="stranger", fork=fork, branch="main")

    assert [(thread.path, thread.commit_id) for thread in pull.threads] == [(FILE, pull.head_sha)]
    assert all(f"/{repo.full_name}.git/" in call.path for call in github.calls_to("git"))


async def test_what_the_base_branch_gained_is_never_the_authors_work(bot, repo, model):
    cut = repo.git.tip("main")
    repo.commit({"other.py": "UNRELATED_WORK = 1\n"})
    pull = await bot.review(repo, start=cut, by="stranger", fork=True, branch="topic")
    assert [(thread.path, thread.commit_id) for thread in pull.threads] == [(FILE, pull.head_sha)]
    pull.merge_base_in()
    await bot.settle()

    assert "I reviewed 1 file" in pull.check.summary
    assert "UNRELATED_WORK" not in model.shown()
    assert model.stages == ["find"]
