import pytest

from bot.learning.lessons import LessonSummary
from bot.learning.stats import Stats, insights, stats_of
from tests.learning.history import case, found, lesson_from, outcome, rated


def test_a_team_without_ratings_has_no_figures():
    seen = insights([case(found())])
    assert (seen.findings, seen.precision.value, seen.resolution.fixed_share) == (1, None, None)
    assert seen.gate.justified == "too few"


def test_precision_comes_with_its_interval_and_by_period():
    cases = rated("useful", 8) + rated("wrong", 2, day=40)
    seen = insights(cases)
    assert (seen.precision.low, seen.precision.value, seen.precision.high) == pytest.approx(
        (0.490, 0.8, 0.943), abs=1e-3
    )
    assert {name: each.value for name, each in seen.over_time.items()} == {"2026-01": 1, "2026-02": 0}
    assert list(insights(cases, "week").over_time) == ["2026-W01", "2026-W07"]


def test_a_category_is_noisy_when_more_than_half_of_enough_were_dismissed():
    cases = rated("noise", 3) + rated("useful", 2) + rated("noise", 2, rule_id="few")
    cases += rated("noise", 3, rule_id="even") + rated("useful", 3, rule_id="even")
    assert list(insights(cases).noisy_categories) == ["design"]


def test_a_finding_that_was_merged_unchanged_was_not_resolved():
    ends = [("merged_after_fix", 10), ("dismissed", 30), ("merged_unchanged", 999), ("merged_unchanged", None)]
    seen = insights(case(found(n), outcome(end, n, time_to_resolve_ms=took)) for n, (end, took) in enumerate(ends))
    assert (seen.resolution.fixed, seen.resolution.merged, seen.resolution.median_time_to_resolve_ms) == (1, 3, 20)
    assert seen.confidence == []


def test_stated_confidence_stands_beside_the_votes():
    cases = rated("noise", 3) + rated("useful") + rated("useful", confidence=0.9) + rated("useful", confidence=1.0)
    assert [(band.stated, band.voted_useful.value) for band in insights(cases).confidence] == [(0.6, 0.25), (0.95, 1)]


@pytest.mark.parametrize(
    ("right", "wrong", "justified"), [(16, 0, "yes"), (15, 0, "too few"), (0, 2, "too few"), (10, 10, "no")]
)
def test_a_gate_is_justified_by_the_low_end_of_the_interval(right, wrong, justified):
    cases = rated("useful", right, severity="critical") + rated("wrong", wrong, severity="critical") + rated("noise", 9)
    assert insights(cases).gate.justified == justified


def test_the_evidence_of_a_lesson_in_force_is_a_cluster():
    cases = rated("noise", 3, reason="We inline") + rated("wrong", message="Extract a function", day=1, reason="No")
    lessons = [LessonSummary(**dict(lesson_from(cases, off=off))) for off in (False, True)]
    seen = stats_of("acme/shop", cases, lessons=lessons)
    [cluster] = seen.clusters
    assert (cluster.count, cluster.representative, cluster.reasons) == (4, cases[3], ("No", "We inline"))
    assert Stats.model_validate_json(seen.model_dump_json()) == seen
