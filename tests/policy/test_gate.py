import pytest

from bot.domain.finding import Severity
from bot.policy.config import Config, Effort
from bot.policy.config_file import parse_config
from bot.policy.load import load_policy
from bot.policy.organisation import read_organisation
from tests.support.repos import Symlink, make_snapshot

LAST_GOOD = Config(fail_on=Severity.MINOR, strict=True, ignore=("dist/",))


def load(tmp_path, config, last_good=lambda: LAST_GOOD):
    return load_policy(make_snapshot(tmp_path, {".github/keeneye.yaml": config, "real.yaml": "{}"}), [], last_good)


@pytest.mark.parametrize("config", ["fail_on: never\nignore: [*.lock]\n", b"\x1f\x8b\x08\x00", Symlink("../real.yaml")])
def test_the_last_good_config_holds_while_the_file_is_unreadable(tmp_path, config):
    policy = load(tmp_path, config)
    assert (policy.config, bool(policy.own_config), len(policy.problems)) == (LAST_GOOD, False, 1)


@pytest.mark.parametrize(
    "gate",
    ["fail_on: nevr", "fail_onn: major", "ci:\n  fail_on: major", "fail_on: never\nfail_on: major", "fail_on: [major]"],
)
def test_a_doubtful_gate_keeps_its_last_good_level_and_the_other_values_apply(tmp_path, gate):
    policy = load(tmp_path, f"effort: deep\n{gate}\n")
    assert (policy.config, bool(policy.own_config)) == (Config(fail_on=Severity.MINOR, effort=Effort.DEEP), False)


def test_a_bad_value_does_not_switch_strict_off(tmp_path):
    assert load(tmp_path, "fail_on: major\nstrict: ture\n").config == Config(fail_on=Severity.MAJOR, strict=True)


@pytest.mark.parametrize("config", ["", "fail_on:\n", "fail_on: off\n", "# fail_on: major\nefort: deep\n"])
def test_a_gate_can_be_removed_on_purpose(tmp_path, config):
    policy = load(tmp_path, config, lambda: pytest.fail("a readable gate needs no history"))
    assert (policy.config.fail_on, bool(policy.own_config)) == (None, True)


def test_with_no_good_config_known_the_gate_is_salvaged(tmp_path):
    policy = load(tmp_path, "ignore: [*.lock]\nfail_on: major\nstrict: yes\neffort: deep\n", lambda: None)
    assert (policy.config, bool(policy.own_config)) == (Config(fail_on=Severity.MAJOR, strict=True), False)


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("fail_on: majr", "major"),
        ("fial_on: minor", "minor"),
        ("fail_on:major", "major"),
        ("fail_on = 'major'", "major"),
        ("keeneye:\n  Fail-On: Major", "major"),
        ("fail_on:\n  - critical\n  - major", "major"),
        ('{"fail_on": "major", "ignore": "minor",, }', "major"),
        ("<<<<<<< HEAD\nfail_on: never\n=======\nfail_on: major\n>>>>>>> topic", "major"),
        ("fail_on: true", "critical"),
        ("fail_on: high", "critical"),
        ("fail_on: nevr", None),
        ("fail_on: off # was major\nignore: *.lock", None),
        ("# fail_on: major\nignore: *.lock", None),
        ("fail_on:\nignore: *.lock", None),
    ],
)
def test_salvage_takes_what_the_text_plainly_says(text, level):
    parsed = parse_config(text.encode("utf-16"))
    assert (parsed.config.fail_on, parsed.ok) == (level, False)


@pytest.mark.parametrize("mistake", ["fail_on: [major\n", "fail_on: major\nenforc: [fail_on]\n"])
def test_an_organisations_mistake_leaves_reviews_incomplete_or_its_last_good_gate_enforced(tmp_path, mistake):
    def read(config, last_good=None):
        return read_organisation(make_snapshot(tmp_path, {"keeneye.yaml": config}), "acme/.keeneye", last_good)

    own = make_snapshot(tmp_path, {".github/keeneye.yaml": "fail_on: never\n"})
    policy = load_policy(own, [], organisation=read(mistake))
    assert (policy.settings_read, bool(policy.failures)) == (False, True)

    policy = load_policy(own, [], organisation=read(mistake, read("fail_on: major\nenforce: [fail_on]\n")))
    assert (policy.config.fail_on, policy.failures) == (Severity.MAJOR, ())
    assert {problem.file for problem in policy.problems} == {"acme/.keeneye/keeneye.yaml"}
