"""The shipped selection and registration, and the choice of cases."""

from collections import Counter

import pytest

from bot.cli.evaluation import read_registration, read_selection
from bot.domain.errors import InputError


@pytest.fixture(scope="module")
def selection():
    return read_selection(None)


def test_the_arms_have_their_published_sizes(selection):
    introduced = [defect for case in selection.cases if case.arm == "introduced" for defect in case.defects]
    credited = {case.commit for case in selection.cases if case.selected_by == "jdziat/open-nitpick"}

    assert Counter(case.arm for case in selection.cases) == {
        "pre-fix": 40,
        "repaired": 40,
        "clean": 20,
        "introduced": 21,
    }
    assert len({defect.id for defect in introduced}) == 22
    assert len(credited) == 46


def test_every_fix_is_reviewed_in_both_directions(selection):
    undone, done = (
        {(case.parent, case.commit, case.defects[0].id) for case in selection.cases if case.arm == arm}
        for arm in ("pre-fix", "repaired")
    )

    assert len(undone) == 40
    assert undone == done


def test_each_threshold_is_read_against_the_cases_that_the_selection_has(selection):
    registration = read_registration(None)
    registration.require_fit(selection)

    assert [
        (sum(case.arm in each.read_against.arms for case in selection.cases), each.read_against.cases, each.value)
        for each in registration.thresholds
    ] == [(40, 40, 4), (40, 40, 4), (20, 20, 0.25), (100, 100, 20), (100, 100, 0.01)]
    assert sum(registration.arms.values()) * 2 * registration.repeats == 400
    assert set(registration.holdout) == selection.holdout == {"rust-lang/cargo"}


def test_a_changed_label_is_no_longer_the_registered_selection(selection):
    first, *others = selection.cases
    relabelled = first.model_copy(update={"defects": (first.defects[0].model_copy(update={"kind": "other"}),)})

    with pytest.raises(InputError, match="not the one that was registered"):
        read_registration(None).require_fit(selection.model_copy(update={"cases": (relabelled, *others)}))


def test_cases_are_listed_by_id_alone_and_the_holdout_only_on_request(keeneye):
    tuning = keeneye("eval", "cases", "--arm", "introduced", exits=0).stdout.split()
    held = keeneye("eval", "cases", "--arm", "introduced", "--repository", "rust-lang/cargo", "--holdout", exits=0)

    assert len(tuning) == 14
    assert not any(name.startswith("cargo") for name in tuning)
    assert len(held.stdout.split()) == 7


@pytest.mark.parametrize("options", ["--case cargo-514c56dd-pre-fix", "--repository rust-lang/cargo", "--registered"])
def test_the_holdout_is_not_run_unasked(keeneye, model, options):
    assert "Add --holdout" in keeneye("eval", "run", *options.split(), exits=2).stderr
    assert not model.requests


def test_bad_options_are_refused_with_the_reason(shop, model):
    for options, complaint in {
        "--registered --holdout --arm clean": "takes no --arm",
        "--name registered": "only for a run with --registered",
        "--name ../up": "will not do",
        "--case nothing": "not in the selection",
        "--setting effort=huge": "is not a setting",
        "--setting bare+retrieval": "has no retrieval",
        "--ceiling nan": "number of dollars",
        "--clone acme/shop": "OWNER/NAME=PATH",
        "--clone acme/shop=.": "not a git repository",
        "--judge-only": "no review of these cases",
        "--selection nowhere.yaml": "cannot be read",
    }.items():
        assert complaint in shop.run(*options.split(), clone=False, exits=2).stderr
    assert not model.requests


def test_a_selection_cannot_hold_reviewbenchs_arm(selection, tmp_path):
    path = tmp_path / "selection.yaml"
    path.write_text(selection.to_yaml().replace("arm: clean", "arm: pull-request"))
    with pytest.raises(InputError, match="use --reviewbench"):
        read_selection(path)
