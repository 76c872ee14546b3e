"""Everything that a report says, worked out from a run's result files."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import Literal

from bot.domain.finding import Stage
from bot.domain.value import Value
from bot.evaluation.corpus import Arm
from bot.evaluation.quality import Breakdown, Estimate, Scores, breakdowns, by_case, grouped, overall, proportion
from bot.evaluation.registration import (
    Registration,
    ThresholdCheck,
    check_aims,
    check_thresholds,
    finished,
    located,
    paired,
    unsupported,
    with_defects,
)
from bot.evaluation.results import Failure, Support, TrialResult
from bot.evaluation.setting import DEFAULT, EvalSetting, ReviewerKind

FILTERS = tuple(stage for stage in Stage if stage.is_filter)
RANKS = (1, 3, 5)


class Spread(Value):
    median: float
    mean: float
    p90: float
    n: int


class Localisation(Value):
    """For each defect that a review described, where its closest such finding was."""

    on_its_lines: int
    near: int
    elsewhere: int


class Removed(Value):
    stage: Stage
    describing_a_defect: int
    other_true: int
    false: int
    unclear: int
    defects_lost: int


class AtRank(Value):
    k: int
    precision: Estimate | None
    hit: Estimate | None


class SettingSummary(Value):
    setting: str
    reviews: int
    not_judged: int
    failures: dict[Failure, int]
    retried: dict[Failure, int]
    scores: Scores
    by: dict[str, Breakdown]
    localisation: Localisation
    removed: tuple[Removed, ...]
    seconds: Spread | None
    dollars: Spread | None


class Comparison(Value):
    measure: str
    setting: str
    cases: int
    value: float
    default: float
    cases_above: int
    cases_below: int


class CaseRow(Value):
    case: str
    setting: str
    repeat: int
    failure: Failure | None
    defects: int
    located: int | None
    findings: int
    unsupported: int | None
    dollars: float


class Summary(Value):
    version: Literal[1] = 1
    run: str
    registered: bool
    question: str
    facts: dict[str, list[str]]
    thresholds: tuple[ThresholdCheck, ...]
    aims: tuple[ThresholdCheck, ...]
    settings: tuple[SettingSummary, ...]
    comparisons: tuple[Comparison, ...]
    relevance: dict[str, tuple[AtRank, ...]]
    review_dollars: float
    judge_dollars: float
    cases: tuple[CaseRow, ...]


def summarise(run: str, results: Sequence[TrialResult], registration: Registration, registered: bool) -> Summary:
    results = sorted(
        results, key=lambda result: (result.setting != DEFAULT, result.setting, result.case, result.repeat)
    )
    groups = grouped(results, _label)
    retrieving = grouped((r for r in results if EvalSetting.parse(r.setting).retrieval), lambda result: result.setting)
    return Summary(
        run=run,
        registered=registered,
        question=registration.question,
        facts=facts(results),
        thresholds=tuple(check_thresholds(registration, results, registered)),
        aims=tuple(check_aims(results)),
        settings=tuple(_setting(name, group) for name, group in groups.items()),
        comparisons=tuple(_comparisons(groups)),
        relevance={name: tuple(_at_rank(group, k) for k in RANKS) for name, group in retrieving.items()},
        review_dollars=round(sum(result.usage.dollars for result in results), 6),
        judge_dollars=round(sum(result.judging.dollars for result in results if result.judging), 6),
        cases=tuple(map(_row, sorted(results, key=lambda result: (result.arm, result.case)))),
    )


def _label(result: TrialResult) -> str:
    """Names a result's group. A review that retrieved nothing is kept apart from those with retrieval on."""
    came_to_nothing = EvalSetting.parse(result.setting).retrieval and result.knowledge != "retrieved"
    return f"{result.setting} ({result.knowledge})" if came_to_nothing else result.setting


def facts(results: Sequence[TrialResult]) -> dict[str, list[str]]:
    judgings = [result.judging for result in results if result.judging]
    facts: dict[str, Iterable[str]] = {
        "notes": [*(result.note for result in results), *(judging.note for judging in judgings)],
        "models": (result.model for result in results),
        "judges": (judging.model for judging in judgings),
        "prompts": (result.prompts for result in results),
        "labels": (defect.labels for result in results for defect in result.defects),
        "nearness": (f"{result.near_lines} lines" for result in results if result.arm is not Arm.PULL_REQUEST),
    }
    return {name: sorted(set(filter(None, values))) for name, values in facts.items()}


def _setting(name: str, results: Sequence[TrialResult]) -> SettingSummary:
    complete = [result for result in results if result.complete]
    stages = FILTERS if EvalSetting.parse(results[0].setting).reviewer is ReviewerKind.KEENEYE else ()
    return SettingSummary(
        setting=name,
        reviews=len(results),
        not_judged=sum(not result.judged for result in results),
        failures=Counter(result.failure for result in results if result.failure),
        retried=Counter(failure for result in results for failure in result.earlier_failures),
        scores=overall(results),
        by=breakdowns(results),
        localisation=_localisation(with_defects(results)),
        removed=tuple(_removed(stage, [r for r in results if r.judged]) for stage in stages),
        seconds=spread([result.usage.seconds for result in complete if result.timed]),
        dollars=spread([result.usage.dollars for result in complete]),
    )


def _localisation(results: Sequence[TrialResult]) -> Localisation:
    on_its_lines = near = elsewhere = 0
    for result in results:
        for defect in result.defects:
            if gaps := [f.distances.get(defect.id, math.inf) for f in result.reported if defect.id in f.describes]:
                on_its_lines += min(gaps) == 0
                near += 0 < min(gaps) <= result.near_lines
                elsewhere += min(gaps) > result.near_lines
    return Localisation(on_its_lines=on_its_lines, near=near, elsewhere=elsewhere)


def _removed(stage: Stage, results: Sequence[TrialResult]) -> Removed:
    removed = [(result, finding) for result in results for finding in result.findings if finding.stage is stage]
    others = [finding.support for result, finding in removed if not (finding.describes and result.arm.holds_defects)]
    lost = {(r.case, r.repeat, defect) for r, finding in removed for defect in r.located_by(finding) & r.lost}
    return Removed(
        stage=stage,
        describing_a_defect=len(removed) - len(others),
        other_true=others.count(Support.SUPPORTED),
        false=others.count(Support.UNSUPPORTED),
        unclear=others.count(Support.UNCLEAR),
        defects_lost=len(lost),
    )


def spread(values: Sequence[float]) -> Spread | None:
    if not values:
        return None
    p90 = sorted(values)[math.ceil(0.9 * len(values)) - 1]
    return Spread(median=round(median(values), 6), mean=round(fmean(values), 6), p90=p90, n=len(values))


def _comparisons(groups: dict[str, list[TrialResult]]) -> Iterable[Comparison]:
    measures = {"defects located": (with_defects, located), "unsupported findings": (finished, unsupported)}
    for measure, (scorable, value) in measures.items():
        for name, results in groups.items():
            if name != DEFAULT and (pairs := paired(scorable(results), scorable(groups.get(DEFAULT, ())), value)):
                yield Comparison(
                    measure=measure,
                    setting=name,
                    cases=len(pairs),
                    value=sum(theirs for theirs, _ in pairs),
                    default=sum(ours for _, ours in pairs),
                    cases_above=sum(theirs > ours for theirs, ours in pairs),
                    cases_below=sum(theirs < ours for theirs, ours in pairs),
                )


def _at_rank(results: Sequence[TrialResult], k: int) -> AtRank:
    """Scores the top `k` retrieved notes. Retrieving nothing is a miss, though it has no precision."""
    labelled = [r for r in results if r.arm.holds_defects and r.knowledge != "failed" and not r.lacks_relevance]
    hits = by_case(labelled, lambda result: any(entry.relevant for entry in result.retrieved[:k]))
    precisions = by_case(
        (result for result in labelled if result.retrieved),
        lambda result: fmean(bool(entry.relevant) for entry in result.retrieved[:k]),
    )
    return AtRank(k=k, precision=proportion(list(precisions.values())), hit=proportion(list(hits.values())))


def _row(result: TrialResult) -> CaseRow:
    return CaseRow(
        case=result.case,
        setting=_label(result),
        repeat=result.repeat,
        failure=result.failure,
        defects=len(result.defects),
        located=len(result.located) if result.judged else None,
        findings=len(result.reported),
        unsupported=result.unsupported if result.judged else None,
        dollars=result.usage.dollars,
    )
