import pytest

from bot.changes.git import Git, GitError, GitTimeoutError
from tests.support.repos import BareRepo


@pytest.fixture
def git(tmp_path):
    return Git.create(tmp_path / "r.git")


def test_git_sees_neither_our_secrets_nor_the_users_configuration(git, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[user]\nname = Somebody\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KEENEYE_WEBHOOK_SECRET", "hush")
    environment = git.using(config={"alias.env": "!env"}).text("env")
    assert "PATH=" in environment
    assert "hush" not in environment
    assert "Somebody" not in git.text("config", "--list")


def test_a_deadline_stops_git_and_its_children(git):
    with pytest.raises(GitTimeoutError, match=r"0\.1 seconds"):
        git.using(config={"alias.wait": "!sleep 600"}).run("wait", timeout=0.1)


def test_a_failure_does_not_show_where_the_repository_is_kept(tmp_path):
    with pytest.raises(GitError, match="not a git repository") as caught:
        Git(tmp_path).run("for-each-ref")
    assert str(tmp_path) not in str(caught.value)


def test_without_git_the_error_says_to_install_it(git, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="Install git"):
        git.run("version")


def test_only_a_full_id_of_a_present_commit_counts_as_a_commit(tmp_path):
    repo = BareRepo(tmp_path / "r")
    commit = repo.commit("main", {"a": "1"})
    candidates = [commit, "main", "--help", "f" * 40, repo.sha("main:a")]
    assert [name for name in candidates if Git(repo.path).has_commit(name)] == [commit]


def test_replacement_refs_cannot_swap_an_object(tmp_path):
    repo = BareRepo(tmp_path / "r")
    real, decoy = repo.commits("main", [{"a": "real"}, {"a": "decoy"}])
    repo.git("replace", repo.sha(f"{real}:a"), repo.sha(f"{decoy}:a"))
    assert Git(repo.path).text("cat-file", "blob", f"{real}:a") == "real"
