import pytest
import typer
from typer.testing import CliRunner

from bot.cli.commands.policy import check
from bot.domain.errors import InputError
from tests.support.repos import Checkout, Symlink

CONFIG = ".github/keeneye.yaml"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    checkout = Checkout(tmp_path / "repo")
    monkeypatch.chdir(checkout.path)
    return checkout


def run(*arguments):
    app = typer.Typer()
    app.command()(check)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.stdout


def test_good_files_are_named(repo):
    repo.write({CONFIG: "fail_on: major\n", "review-exemplars.yml": ""})
    assert run() == (0, f"No problems in review-exemplars.yml, {CONFIG}.\n")


def test_a_knowledge_file_is_checked_too(repo):
    repo.write({".ai-sdlc/review-knowledge.yaml": "- id: a\n  title: b\n  text: c\n  keyword: pay\n"})
    said = ".ai-sdlc/review-knowledge.yaml:4: `keyword` is not a key of entry `a`. Did you mean `keywords`?\n"
    assert run() == (2, said)


def test_having_no_files_is_said(repo):
    code, said = run()
    assert code == 0
    assert "the defaults apply" in said


@pytest.mark.parametrize("in_git", [True, False])
def test_a_problem_is_found_from_a_subfolder(repo, monkeypatch, in_git):
    repo.write({CONFIG: "strict: true\nefort: deep\n", "src/app.py": ""})
    if not in_git:
        (repo.path / ".git").rename(repo.path / "was-git")
    monkeypatch.chdir("src")
    assert run() == (2, f"../{CONFIG}:2: `efort` is not a key of the config. Did you mean `effort`?\n")


def test_only_the_given_files_and_folders_are_checked_each_once(repo):
    repo.write({CONFIG: "", "review-exemplars.yaml": "broken", "samples/review-exemplars.yaml": ""})
    status, said = run(".github", CONFIG, "samples")
    assert (status, said.splitlines()[0]) == (0, f"No problems in {CONFIG}, samples/review-exemplars.yaml.")
    assert run(".")[0] == 2


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("fail_on: majr\n", "Did you mean `major`?"),
        ("exemplars:\n  - id: a\n", "There is no `type`"),
        ("- id: a\n  type: borderline\n", "There is no `category`"),
        ("exemplars:\n\t- id: a\n", "Indent with spaces."),
        ("knowledge:\n  - id: a\n", "There is no `title`"),
        ("- id: a\n  title: b\n  text: c\n", "There is no `keywords`"),
        ("knowledge: maybe\n", "neither true nor false"),
    ],
)
def test_a_file_with_another_name_is_recognised_by_its_content(repo, content, said):
    repo.write({"draft.txt": content})
    code, output = run("draft.txt")
    assert code == 2
    assert said in output


@pytest.mark.parametrize("arguments", [(), ("keeneye.yaml",)])
def test_a_config_at_the_root_is_told_where_to_go(repo, arguments):
    repo.write({"keeneye.yaml": "strict: true\n"})
    code, said = run(*arguments)
    assert code == 2
    assert f"Move it to `{CONFIG}`." in said


def test_a_link_is_refused_as_it_would_be_in_a_review(repo):
    repo.write({"real.yaml": "strict: true\n", CONFIG: Symlink("../real.yaml")})
    code, said = run()
    assert code == 2
    assert "never follows links" in said


def test_a_missing_path_is_bad_input(repo):
    with pytest.raises(InputError, match=r"nowhere\.yaml: No such file"):
        run("nowhere.yaml")


def test_unused_guidance_is_listed_and_changes_no_exit_code(repo):
    repo.write(
        {"CLAUDE.md": "Be brief.\n@docs/gone.md\n", "web/.cursor/rules/a.mdc": "On request.", "REVIEW.md": "Hi."}
    )
    code, said = run()
    assert code == 0
    assert "Guidance that reviews leave out:\n  CLAUDE.md:2: The import of `docs/gone.md` is not followed." in said
    assert "web/.cursor/rules/a.mdc:1: The rule does not say which files" in said
    assert ("a.mdc" in run("web")[1], "CLAUDE.md" in run("web")[1]) == (True, False)
    assert "gone.md" in run("CLAUDE.md")[1]
    assert run("REVIEW.md") == (0, "No problems in REVIEW.md.\n")
    with pytest.raises(InputError, match="Cannot read AGENTS"):
        run("AGENTS.md")


def test_an_organisations_settings_are_checked_at_its_root(repo):
    repo.write({"keeneye.yaml": "fail_on: major\nenforce: [fail_on]\n"})
    assert run()[0] == 2
    assert run("--org") == (0, "No problems in keeneye.yaml.\n")

    repo.git("remote", "add", "origin", "git@github.com:acme/.keeneye.git")
    assert run() == run("keeneye.yaml") == (0, "No problems in keeneye.yaml.\n")


def test_a_file_where_none_is_read_is_a_warning(repo):
    repo.write({CONFIG: "fail_on: major\n", "api/review-exemplars.yaml": "exemplars:\n"})
    status, said = run()
    assert status == 0
    assert "api/review-exemplars.yaml:1: Keeneye reads no policy file in this folder." in said
