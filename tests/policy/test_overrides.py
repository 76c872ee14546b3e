"""`overrides` in `keeneye.yaml`."""

import pytest

from bot.domain.finding import Severity
from bot.policy.config import Config
from bot.policy.config_file import parse_config
from bot.policy.load import load_policy
from bot.policy.organisation import read_organisation
from tests.support.repos import make_snapshot
from tests.support.sample import CONFIG

GOOD = "overrides:\n  - paths: [payments/]\n    fail_on: major\n"
MISTAKES = [
    (GOOD.replace("major", "mayor"), "Did you mean `major`?"),
    (GOOD.replace("fail_on", "fail_onn"), "Did you mean `fail_on`?"),
    (GOOD.replace("paths", "path"), "Did you mean `paths`?"),
    (GOOD.replace("overrides", "overides"), "Did you mean `overrides`?"),
    (GOOD.replace("    fail_on", "  - fail_on"), "This override sets nothing."),
    (GOOD.replace("[payments/]", "[]"), "This override has no `paths`."),
    (GOOD.replace("[payments/]", "['{payments,tax}/']"), "has braces"),
    (GOOD.replace(" [payments/]", "\n      - payments/\n        - tax/"), "YAML joins these lines"),
    (GOOD.replace("payments/", "tax/, '{payments,x}/'"), "has braces"),
    (GOOD + "    fail_on: never\n", "appears twice"),
    (GOOD + "overrides: []\n", "appears twice"),
    (GOOD.replace("]", ""), ""),
    ("overrides:\n  payments/:\n    fail_on: major\n", "An override takes only"),
]


def test_for_each_key_the_last_match_wins():
    config = parse_config(
        b"fail_on: critical\noverrides:\n"
        b"  - {paths: payments/, Fail-On: minor, comment_on: all}\n"
        b"  - {paths: [payments/demo/], fail_on: never}\n"
        b"  - {paths: ['*.py'], effort: deep}\n"
    ).config
    gates, paths = config.gates(), ["shop/a.py", "payments/a.py", "payments/demo/a.py"]

    assert [gates.fail_on(path) for path in paths] == ["critical", "minor", None]
    assert [gates.comment_on(path) for path in paths] == ["minor", "suggestion", "suggestion"]
    assert [gates.is_serious(Severity.MINOR, path) for path in (*paths, None)] == [False, True, False, True]
    assert Config.model_validate(config.model_dump(mode="json")).gates() == gates


@pytest.mark.parametrize(("text", "said"), MISTAKES)
@pytest.mark.parametrize("last_good", [None, parse_config(GOOD.encode()).config])
def test_a_mistake_is_explained_and_opens_no_gate(tmp_path, text, said, last_good):
    policy = load_policy(make_snapshot(tmp_path, {CONFIG: text}), [], lambda: last_good)

    assert policy.problems
    assert said in " ".join(map(str, policy.problems))
    assert (policy.config.gates().fail_on("payments/a.py"), policy.own_config) == (Severity.MAJOR, None)


def test_a_mistake_that_leaves_the_gate_alone_costs_only_itself():
    parsed = parse_config(f"{GOOD}    effort: heroic\n".encode())
    assert (parsed.ok, len(parsed.problems), parsed.config) == (True, 1, parse_config(GOOD.encode()).config)


def test_a_gate_on_a_folder_that_is_not_there_gets_a_warning(tmp_path):
    [warning] = load_policy(make_snapshot(tmp_path, {CONFIG: GOOD, "payment/a.py": ""}), []).warnings
    assert warning.cause.startswith("No file matches `payments/`")


@pytest.mark.parametrize("own", ["ignore: [*.lock]\n", "fail_on: high\n", "fail_on:\n"])
def test_a_repositorys_broken_file_does_not_lower_its_organisations_gate(tmp_path, own):
    organisation = read_organisation(make_snapshot(tmp_path, {"keeneye.yaml": "fail_on: major\n"}), ".keeneye")
    policy = load_policy(make_snapshot(tmp_path, {CONFIG: own}), [], organisation=organisation)
    assert policy.config.fail_on is Severity.MAJOR


def test_an_enforced_folder_keeps_its_gate_beside_the_repositorys_overrides(tmp_path):
    organisation = read_organisation(make_snapshot(tmp_path, {"keeneye.yaml": f"{GOOD}enforce: [fail_on]"}), ".keeneye")
    own = make_snapshot(tmp_path, {CONFIG: "overrides: [{paths: [payments/], fail_on: never, effort: quick}]\n"})
    assert load_policy(own, [], organisation=organisation).config.gates().fail_on("payments/a.py") is Severity.MAJOR


def test_a_base_branch_is_matched_from_its_start():
    config = Config(skip_base_branches=["gh-pages", "release/*", "!release/next"])
    names = ["gh-pages", "dana/gh-pages", "release/1.0", "release/next", "main"]
    assert [name for name in names if config.skips_base_branch(name)] == ["gh-pages", "release/1.0"]
