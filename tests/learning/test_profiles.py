import pytest

from bot.learning.profiles import Contribution, Tally, priors, signals
from bot.learning.thresholds import suppress_below
from bot.learning.votes import MAX_RECENT_CASES, recently_rated
from tests.learning.history import START, case, found, outcome, rated
from tests.support.cases import profiles


def test_a_profile_counts_ratings_against_all_findings():
    cases = [*rated("useful", 2, confidence=0.9), *rated("noise"), *rated("wrong", confidence=0.7), case(found())]
    [profile] = profiles(cases)
    assert profile.model_dump() == {
        "team_id": "acme/shop",
        "rule_id": "design",
        "total_findings": 5,
        "useful_count": 2,
        "noise_count": 1,
        "wrong_count": 1,
        "noise_rate": 0.2,
        "mean_useful_conf": 0.9,
        "mean_noise_conf": 0.65,
        "conf_calibration": 0.25,
        "suppress_below": 0,
        "last_updated": START,
    }


@pytest.mark.parametrize(
    ("cases", "threshold"),
    [
        pytest.param(rated("noise", 4), 0, id="too few"),
        pytest.param(rated("noise", 5), 0.61, id="all noise"),
        pytest.param(rated("noise", 5, confidence=1.0), 1.01, id="certain noise"),
        pytest.param(rated("useful", 12), 0, id="all useful"),
        pytest.param(rated("noise", 12, rule_id="security"), 0, id="security"),
        pytest.param([case(found(n), outcome("dismissed", n)) for n in range(5)], 0, id="outcomes alone"),
        pytest.param(rated("noise", 12) + rated("useful", 12, confidence=0.9), 0.61, id="confidence separates"),
        pytest.param(rated("noise", 15) + rated("useful", 15, confidence=0.62), 0, id="confidence does not"),
        pytest.param(rated("noise", 12, confidence=0.9) + rated("useful", 12), 0, id="confidence misleads"),
        pytest.param(rated("noise", 20) + rated("useful", 2, day=1), 0.61, id="two recent objections"),
        pytest.param(rated("noise", 20) + rated("useful", 2, day=365), 0, id="the noise is a year older"),
    ],
)
def test_a_threshold_needs_clear_and_recent_evidence(cases, threshold):
    assert suppress_below(cases) == threshold


def test_only_the_newest_ratings_of_each_rule_are_learned_from():
    cases = rated("useful", 5) + rated("noise", MAX_RECENT_CASES, day=1) + rated("useful", rule_id="lint")
    kept = [(case.rule_id, rating.verdict) for case, rating in recently_rated(cases)]
    assert kept == [("design", "noise")] * MAX_RECENT_CASES + [("lint", "useful")]


def teams(names, rule="design", noise=4, useful=1):
    tally = Tally(findings=100, noise=noise, useful=useful, votes=noise + useful)
    return [Contribution(name, rule, tally) for name in names]


def test_a_signal_counts_from_five_owners_however_many_teams_there_are():
    few = teams(["a/1", "a/2", "A/3", "b/1", "c/1", "d/1"]) + teams(["silent/1"], noise=0, useful=0)
    assert "4 owners" in signals(few, START)["design"].warning
    assert priors(signals(few, START).values()) == {}
    signal = signals(few + teams(["e/1"]), START)["design"]
    assert (signal.total_teams, signal.total_feedback_events, signal.warning) == (7, 35, None)
    assert priors([signal]) == {"design": 0.8}


def test_one_loud_owner_has_no_more_say_than_another():
    loud = teams([f"loud/{number}" for number in range(50)], noise=1000, useful=0)
    assert signals(loud + teams("abcd", noise=0, useful=5), START)["design"].global_noise_rate == 0.2


def test_a_rule_name_that_few_owners_use_is_told_only_to_those_who_know_it():
    private = teams("ab", rule="project-falcon")
    assert signals(private, START) == {}
    assert list(signals(private, START, known=["project-falcon"])) == ["project-falcon"]
    assert list(signals(teams("abcde", rule="E501"), START)) == ["E501"]
