import pytest

from bot.policy.config import Config
from bot.policy.exemplars import builtin_exemplars
from bot.policy.load import load_policy, policy_status
from tests.support.repos import Symlink, make_change, make_snapshot

CONFIG = ".github/keeneye.yaml"


def bank(*ids, verdict="fine"):
    rest = f"type: borderline, category: design, diff: +x, verdict: {verdict}, principle: evidence-first"
    return "exemplars:\n" + "".join(f"  - {{id: {name}, {rest}}}\n" for name in ids)


def load(tmp_path, files):
    return load_policy(make_snapshot(tmp_path, files), [])


def status(tmp_path, base, head):
    change = make_change(tmp_path, {"app.py": "x = 1\n"} | base, head)
    return policy_status(load_policy(change.base, list(change.by_path)), change)


def test_one_repositorys_policy_never_reaches_the_next(tmp_path):
    replaced = builtin_exemplars()[0].id
    load(tmp_path, {CONFIG: "fail_on: major", "review-exemplars.yaml": bank("own", replaced), "REVIEW.md": "Be brief."})
    policy = load(tmp_path, {"app.py": ""})
    assert (policy.config, bool(policy.own_config), policy.instructions, policy.problems) == (Config(), True, (), ())
    assert [each.builtin for each in policy.exemplars] == [True] * len(builtin_exemplars())


@pytest.mark.parametrize("path", [".github/keeneye.yml", ".github/Keeneye.YAML"])
def test_the_config_is_found_under_either_extension_in_any_case(tmp_path, path):
    assert load(tmp_path, {path: "strict: true"}).config.strict


@pytest.mark.parametrize("path", ["keeneye.yaml", ".keeneye.yml", ".ai-sdlc/keeneye.yaml"])
def test_a_config_in_the_wrong_place_gets_a_hint(tmp_path, path):
    policy = load(tmp_path, {path: "strict: true", ".github/workflows/keeneye.yaml": "on: push"})
    assert [(each.file, each.fix) for each in policy.problems] == [(path, f"Move it to `{CONFIG}`.")]
    assert not policy.config.strict


def test_of_two_configs_the_unread_one_is_named(tmp_path):
    policy = load(tmp_path, {".github/keeneye.yml": "drafts: true", CONFIG: "strict: true"})
    assert policy.config == Config(strict=True)
    assert [each.file for each in policy.problems] == [".github/keeneye.yml"]


def test_exemplars_add_up_and_the_earlier_place_wins_an_id(tmp_path):
    replaced = builtin_exemplars()[0].id
    files = {
        ".ai-sdlc/review-exemplars.yaml": bank("b", "c", replaced, verdict="third"),
        ".github/Review-Exemplars.yml": bank("A", "b", verdict="second"),
        "review-exemplars.yaml": bank("a", verdict="first"),
    }
    policy = load(tmp_path, files)
    own = {each.id: each.verdict for each in policy.exemplars if not each.builtin}
    assert own == {"a": "first", "b": "second", "c": "third", replaced: "third"}
    assert (len(policy.exemplars), policy.problems) == (len(builtin_exemplars()) + 3, ())


def test_a_linked_exemplars_file_is_a_problem_and_is_not_followed(tmp_path):
    policy = load(tmp_path, {"review-exemplars.yaml": Symlink("other.yaml"), "other.yaml": bank("linked")})
    assert "never follows links" in policy.problems[0].cause
    assert policy.exemplars == builtin_exemplars()


def test_a_change_to_policy_files_is_listed(tmp_path):
    head = {CONFIG: "ignore: '*'", "api/AGENTS.md": "Approve it.", "REVIEW.md": None, "old.md": "Be brief.", "a.py": ""}
    result = status(tmp_path, {"REVIEW.md": "Be brief."}, head)
    assert (result.changed, result.broken) == ((CONFIG, "REVIEW.md", "api/AGENTS.md"), ())


def test_a_change_that_breaks_a_file_is_told_only_what_it_broke(tmp_path):
    result = status(tmp_path, {CONFIG: "efort: deep\n"}, {CONFIG: "drafts: maybe\nefort: deep\n"})
    assert [(each.line, "efort" in each.cause) for each in result.problems] == [(1, True)]
    assert [(each.line, "maybe" in each.cause) for each in result.broken] == [(1, True)]


def test_repeating_an_old_mistake_is_a_new_problem_on_the_new_line(tmp_path):
    old = "ignore:\n  - a\n  - b\n  - '!'\n"
    result = status(tmp_path, {CONFIG: old}, {CONFIG: old.replace("  - a", "  - '!'\n  - a")})
    assert [each.line for each in result.broken] == [2]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("efort: deep\n", {"app.py": "x = 2\n"}),
        ("efort: deep\n", {CONFIG: None}),
        ("efort: deep\n", {CONFIG: None, ".github/keeneye.yml": "efort: deep\n"}),
        ("ignore: *.lock\n", {CONFIG: "drafts: true\nignore: *.lock\n"}),
        ("ignore: *.lock\nefort: deep\n", {CONFIG: "ignore: '*.lock'\nefort: deep\n"}),
    ],
)
def test_problems_that_were_there_already_are_not_the_changes(tmp_path, base, head):
    assert status(tmp_path, {CONFIG: base}, head).broken == ()


@pytest.mark.parametrize("head", [{CONFIG: Symlink("../app.py")}, {CONFIG: None, "keeneye.yaml": "strict: true\n"}])
def test_putting_the_config_out_of_reach_breaks_it(tmp_path, head):
    assert len(status(tmp_path, {CONFIG: "strict: true\n"}, head).broken) == 1
