import os
import re
import shutil

import pytest

from bot.changes.local import local_change, worktree_snapshot
from bot.changes.scratch import MAX_UNSTAGED_BYTES
from bot.domain.errors import InputError
from tests.support.repos import Checkout, Executable, Submodule, Symlink


@pytest.fixture
def repo(tmp_path):
    checkout = Checkout(tmp_path / "my: repo")
    checkout.commit({"src/a.py": "a\n", "policy": "first\n", ".gitignore": "*.log\n"})
    checkout.branch("topic")
    checkout.commit({"committed.py": "c\n"}, "Add a thing\n\nBecause it was missing.")
    return checkout


def paths(folder, **options):
    with local_change(folder, **options) as local:
        return [file.path for file in local.change.files]


def clone(repo, name, *options):
    repo.git("clone", "--quiet", *options, repo.path.as_uri(), f"../{name}")
    return repo.path.parent / name


def test_by_default_the_branch_and_all_uncommitted_work_are_reviewed(repo):
    repo.write({"staged.py": "s\n"})
    repo.git("add", "staged.py")
    repo.write({"src/a.py": "b\n", "new é.py": "n\n", "debug.log": "x\n", "policy": None})
    with local_change(repo.path / "src") as local:
        assert list(local.change.by_path) == ["committed.py", "new é.py", "policy", "src/a.py", "staged.py"]
        assert local.change.head.text("src/a.py") == "b\n"
        assert (local.label, local.root) == ("topic and uncommitted work against main", repo.path)
        assert (local.intent.title, local.intent.description) == ("Add a thing", "Because it was missing.")
    assert paths(repo.path, head="topic") == ["committed.py"]


def test_the_diff_starts_at_the_merge_base_and_the_policy_at_the_tip(repo):
    repo.switch("main")
    repo.commit({"other.py": "o\n", "policy": "second\n"}, "Not the author's")
    repo.switch("topic")
    with local_change(repo.path) as local:
        assert (list(local.change.by_path), local.label) == (["committed.py"], "topic against main")
        assert local.trusted.text("policy") == "second\n"
    repo.git("merge", "--no-commit", "main")
    assert paths(repo.path) == ["committed.py"]


def test_a_conflicted_file_is_read_as_it_is_on_disk(repo):
    repo.switch("main")
    repo.commit({"committed.py": "theirs\n"})
    repo.switch("topic")
    repo.raw("merge", "main", check=False)
    with local_change(repo.path) as local:
        assert local.change.by_path["committed.py"].added[0].text == "<<<<<<< HEAD"


@pytest.mark.parametrize(
    ("policy", "now", "earlier"),
    [
        (None, "first\n", []),
        ("topic", "third\n", [b"second\n", b"first\n"]),
        ("worktree", "draft\n", [b"third\n", b"second\n", b"first\n"]),
    ],
)
def test_the_policy_and_its_history_come_from_where_they_are_asked_for(repo, policy, now, earlier):
    for content in ("second\n", Symlink("src/a.py"), None, "third\n"):
        repo.commit({"policy": content})
    repo.write({"policy": "draft\n"})
    with local_change(repo.path, policy=policy) as local:
        assert local.trusted.text("policy") == now
        assert list(local.earlier_versions("policy")) == earlier
        assert list(local.earlier_versions("src")) == []


def test_the_remotes_default_branch_comes_before_local_names(repo):
    def base_name():
        with local_change(repo.path) as local:
            return local.label.rpartition(" ")[2]

    repo.git("branch", "--move", "main", "master")
    assert base_name() == "master"
    repo.git("update-ref", "refs/remotes/origin/main", "master")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert base_name() == "origin/main"
    repo.git("update-ref", "refs/remotes/origin/trunk", "master")
    assert base_name() == "origin/trunk"


@pytest.mark.parametrize(("base", "branch"), [("origin/release", "release"), ("main", "main"), ("HEAD~0", "main")])
def test_the_base_branch_is_named_as_a_pull_request_would_name_it(repo, base, branch):
    repo.git("update-ref", "refs/remotes/origin/release", "main")
    with local_change(repo.path, base=base) as local:
        assert local.base_branch == branch


def test_the_checkout_is_left_as_it_was_and_none_of_its_programs_run(repo, tmp_path):
    inner = Checkout(repo.path / "inner")
    inner.commit({".gitattributes": "* filter=spy\n", "f": "1\n"})
    repo.commit({".gitattributes": "secret* filter=spy\n", "secret": "sealed\n"})
    spy = f"touch {tmp_path}/ran"
    repo.write({".git/hooks/post-index-change": Executable(f"#!/bin/sh\n{spy}\n"), "secret": "clear\n", "new": "n\n"})
    inner.write({"f": "2\n"})
    for checkout in (repo, inner):
        checkout.git("config", "filter.spy.clean", f"{spy}; cat")
        checkout.git("config", "core.fsmonitor", f"{spy} #")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in repo.path.rglob("*")}

    before = contents()
    with local_change(repo.path) as local:
        assert (local.change.head.text("new"), local.change.head.text("secret")) == ("n\n", "sealed\n")
        assert tuple(f"{it.file}: {it.reason}" for it in local.left_out) == (
            "secret: it goes through the git filter 'spy', so stage it first",
        )
    with pytest.raises(InputError):
        paths(repo.path, base=":secret")
    assert contents() == before
    assert not (tmp_path / "ran").exists()


def test_every_source_of_ignore_rules_is_honoured(repo, home):
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("default\n")
    repo.write({".git/info/exclude": "private\n", "default": "x", "private": "x", "named": "x"})
    assert paths(repo.path) == ["committed.py", "named"]
    (home / "ignore").write_text("named\n")
    (home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignore\n")
    assert paths(repo.path) == ["committed.py", "default"]


def test_line_endings_and_modes_follow_the_users_settings(repo):
    repo.write({"src/a.py": "a\r\n", "policy": Executable("first\n")})
    assert paths(repo.path) == ["committed.py", "policy", "src/a.py"]
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "core.fileMode", "false")
    assert paths(repo.path) == ["committed.py"]


def test_the_working_tree_is_what_git_add_would_stage(repo):
    repo.commit({"was_file": "x\n", "was_dir/f": "x\n", "linked/a.py": "x\n", "sub": Submodule()})
    repo.write({"was_file": None, "was_file/f": "y\n", "was_dir": "y\n", "linked": Symlink("src"), "later": "l\n"})
    repo.git("add", "--intent-to-add", "later")
    repo.git("update-index", "--split-index")
    with worktree_snapshot(repo.path) as snapshot:
        ours = {path: entry.blob_id for path, entry in snapshot.entries.items()}
    repo.commit()
    assert ours == {row.split()[3]: row.split()[2] for row in repo.git("ls-tree", "-r", "HEAD").splitlines()}


def test_a_nested_repository_and_a_huge_download_are_left_out(repo):
    Checkout(repo.path / "nested").write({"x.py": "x\n"})
    with (repo.path / "dump").open("wb") as dump:
        dump.truncate(MAX_UNSTAGED_BYTES + 1)
    with local_change(repo.path) as local:
        assert list(local.change.by_path) == ["committed.py"]
        assert [(it.file, it.reason) for it in local.left_out] == [("dump", "it is over 100 MB")]


def test_files_outside_a_sparse_checkout_are_not_deletions(repo):
    repo.git("sparse-checkout", "set", "--sparse-index", "docs")
    assert not (repo.path / "src").exists()
    assert paths(repo.path) == ["committed.py"]


def test_a_linked_worktree_on_a_detached_head_is_reviewed(repo, tmp_path):
    repo.git("worktree", "add", "--detach", "../linked")
    (tmp_path / "linked/new.py").write_text("n\n")
    with local_change(tmp_path / "linked") as local:
        assert list(local.change.by_path) == ["committed.py", "new.py"]
        assert local.label == f"{repo.sha()[:7]} and uncommitted work against main"


def test_a_bare_repository_needs_a_head(repo):
    bare = clone(repo, "bare.git", "--bare")
    assert paths(bare, head="topic") == ["committed.py"]
    with pytest.raises(InputError, match=r"no working tree.*--head"):
        paths(bare)


def test_a_shallow_clone_says_how_to_get_the_merge_base(repo):
    with pytest.raises(InputError, match="git fetch --unshallow"):
        paths(clone(repo, "one", "--depth=1", "--no-single-branch"), base="origin/main")
    assert paths(clone(repo, "two", "--depth=2"), base="HEAD^") == ["committed.py"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_before_the_first_commit_everything_is_new(tmp_path, object_format):
    checkout = Checkout(tmp_path / "new", f"--object-format={object_format}")
    checkout.write({"a.py": "a\n"})
    with local_change(checkout.path) as local:
        assert [line.text for line in local.change.by_path["a.py"].added] == ["a"]
        assert (local.label, local.trusted.entries, list(local.earlier_versions("a.py"))) == (
            "uncommitted work",
            {},
            [],
        )


def test_a_bad_ref_is_named_with_its_option(repo):
    bad = {
        "base": ["", "no-such-branch", "main..topic"],
        "head": ["", "--all", "^main"],
        "policy": ["", "main:policy", "@{upstream}"],
    }
    for option, refs in bad.items():
        for ref in refs:
            with pytest.raises(InputError, match=re.escape(f"--{option} {ref!r}")):
                paths(repo.path, **{option: ref})


def test_a_base_that_is_missing_or_unrelated_says_what_to_pass(repo):
    repo.git("update-ref", "refs/remotes/origin/develop", "main")
    with pytest.raises(InputError, match="Did you mean origin/develop"):
        paths(repo.path, base="develop")
    repo.git("branch", "--move", "main", "trunk")
    with pytest.raises(InputError, match="Name the base branch with --base"):
        paths(repo.path)
    repo.git("switch", "--orphan", "pages")
    repo.commit({"index.html": "x"})
    with pytest.raises(InputError, match="pages and trunk share no history"):
        paths(repo.path, base="trunk")


def test_a_folder_that_is_no_repository_is_named(repo):
    shutil.rmtree(repo.path / ".git")
    with pytest.raises(InputError, match="my: repo is not in a git repository"):
        paths(repo.path)
    with pytest.raises(InputError, match="absent is not a folder"):
        paths(repo.path / "absent")


def test_another_users_repository_opens_only_once_it_is_declared_safe(repo, home, tmp_path, monkeypatch):
    wrapper = tmp_path / "git"
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(InputError, match=r"safe\.directory"):
        paths(repo.path)
    (home / ".gitconfig").write_text(f"[safe]\ndirectory = {repo.path}\n")
    assert paths(repo.path) == ["committed.py"]


def test_a_branch_is_known_by_its_name_even_if_its_commit_id_begins_with_that(repo):
    repo.branch(repo.sha()[0])
    with local_change(repo.path) as named, local_change(repo.path, head=repo.sha()[:7]) as detached:
        assert (named.branch, detached.branch) == (repo.sha()[0], "")
