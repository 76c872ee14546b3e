"""ReviewBench's scores for a run, the cause of each miss, and what the meta-review makes of golden findings."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, median
from typing import Literal, Self, get_args

from bot.domain.value import Value
from bot.evaluation.quality import grouped
from bot.evaluation.results import Failure, GoldenSeverity, KnownDefect, ScoredFinding, Support, TrialResult
from bot.evaluation.setting import DEFAULT, EvalSetting, ReviewerKind
from bot.evaluation.summary import Spread, facts, spread

_UNSCORED_FAILURES = (Failure.OUTAGE, Failure.TIMEOUT)  # these say nothing about the reviewer


class Miss(StrEnum):
    """Why a true golden finding was not reported, from the last step of a review to the first."""

    DROPPED = "dropped by a stage"
    MERGED = "merged"
    OTHER_FILE = "raised in another file"
    NOT_RAISED = "shown and not raised"
    NOT_SHOWN = "not shown"


class Ratio(Value):
    part: int
    whole: int

    @classmethod
    def of(cls, answers: Iterable[bool]) -> Self:
        counted = Counter(answers)
        return cls(part=counted[True], whole=counted.total())

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


class GroundedScores(Value):
    """The scores that rest on the benchmark's labels alone, pooled over the reviews."""

    recall: Ratio
    precision: Ratio
    f1: float | None


class CommentScores(Value):
    """The findings that are not folded."""

    median: float
    most: int
    worth_reading: Ratio
    grounded: GroundedScores


class SettingScores(Value):
    setting: str
    reviews: int
    incomplete: int
    not_scored: int
    findings: int
    grounded: GroundedScores
    macro_recall: float | None
    macro_precision: float | None
    augmented_precision: Ratio
    augmented_recall: Ratio
    by_severity: dict[str, GroundedScores]
    by_category: dict[str, GroundedScores]
    by_pass: dict[str, GroundedScores]
    comments: CommentScores
    misses: dict[Miss, int]
    dollars: Spread | None
    round_trips: Spread | None


class Dropped(Value):
    """Of the golden findings that the meta-review was handed."""

    setting: str
    severity: str
    true: Ratio
    false: Ratio


class ReviewBenchScores(Value):
    version: Literal[1] = 1
    run: str
    cases: tuple[str, ...]
    facts: dict[str, list[str]]
    settings: tuple[SettingScores, ...]
    meta_review: tuple[Dropped, ...]


@dataclass(frozen=True)
class _Matching:
    """One review against its golden set, by sections 6 and 7 of the benchmark's methodology."""

    golden: tuple[KnownDefect, ...]
    covered: set[str]
    matched: list[KnownDefect]
    """For each finding that counts as matched, the golden one whose label it takes."""
    unmatched: list[ScoredFinding]

    @classmethod
    def of(cls, result: TrialResult, counts: Callable[[ScoredFinding], bool] = lambda _: True) -> Self:
        matching = cls(result.defects, set(), [], [])
        for finding in filter(counts, result.reported):
            same = [golden for golden in result.defects if _matches(finding, golden)]
            if same and same[0] not in matching.matched:
                matching.matched.append(same[0])
            else:
                matching.unmatched.append(finding)
            matching.covered.update(golden.id for golden in same)
        return matching


def score(run: str, results: Sequence[TrialResult]) -> ReviewBenchScores:
    by_setting = grouped(sorted(results, key=lambda r: (r.setting != DEFAULT, r.setting)), lambda r: r.setting)
    planted = {name for name in by_setting if EvalSetting.parse(name).reviewer is ReviewerKind.META_REVIEW}
    return ReviewBenchScores(
        run=run,
        cases=tuple(sorted({result.case for result in results})),
        facts=facts(results),
        settings=tuple(_setting(name, group) for name, group in by_setting.items() if name not in planted),
        meta_review=tuple(row for name in sorted(planted) for row in _dropped(name, by_setting[name])),
    )


def _cause_of_miss(golden: KnownDefect, result: TrialResult) -> Miss | None:
    """Returns why the review missed a golden finding, or None if it reported it."""
    raised = [finding for finding in result.findings if golden.id in finding.describes]
    here = [finding for finding in raised if _matches(finding, golden)]
    if any(not finding.removed_by for finding in here):
        return None
    if here:
        return Miss.MERGED if all(finding.merged for finding in here) else Miss.DROPPED
    if raised:
        return Miss.OTHER_FILE
    return Miss.NOT_RAISED if golden.shown else Miss.NOT_SHOWN


def _setting(name: str, results: Sequence[TrialResult]) -> SettingScores:
    scored = [result for result in results if not result.lacks_matches and result.failure not in _UNSCORED_FAILURES]
    complete = [result for result in results if result.complete]
    matchings = [_Matching.of(result) for result in scored]
    each = [_grounded([matching]) for matching in matchings]
    judged = [_Matching.of(result) for result in scored if result.judged]
    novel = [_worth_reading(finding) for matching in judged for finding in matching.unmatched]
    categories = sorted({golden.kind for result in scored for golden in result.defects})
    passes = sorted({finding.found_by for result in scored for finding in result.reported if finding.found_by})
    misses = Counter(_cause_of_miss(golden, result) for result in scored for golden in result.defects if golden.true)
    return SettingScores(
        setting=name,
        reviews=len(results),
        incomplete=len(results) - len(complete),
        not_scored=len(results) - len(scored),
        findings=sum(len(result.reported) for result in scored),
        grounded=_grounded(matchings),
        macro_recall=_mean(one.recall.value for one in each),
        macro_precision=_mean(one.precision.value for one in each),
        augmented_precision=Ratio.of([*(golden.true for m in judged for golden in m.matched), *novel]),
        augmented_recall=Ratio.of(
            [*(g.id in m.covered for m in judged for g in m.golden if g.true), *filter(None, novel)]
        ),
        by_severity={level: _stratum(matchings, "severity", level) for level in get_args(GoldenSeverity)},
        by_category={category: _stratum(matchings, "kind", category) for category in categories},
        by_pass={found_by: _of_pass(scored, found_by) for found_by in passes},
        comments=_comments(results, scored),
        misses={miss: misses[miss] for miss in Miss},
        dollars=spread([result.usage.dollars for result in complete]),
        round_trips=spread([result.round_trips for result in complete if result.round_trips]),
    )


def _grounded(matchings: Sequence[_Matching], counts: Callable[[KnownDefect], bool] = lambda _: True) -> GroundedScores:
    recall = Ratio.of(g.id in m.covered for m in matchings for g in m.golden if g.true and counts(g))
    precision = Ratio.of(g.true for m in matchings for g in m.matched if counts(g))
    r, p = recall.value, precision.value
    f1 = None if r is None else round(2 * p * r / (p + r), 4) if p and r else 0
    return GroundedScores(recall=recall, precision=precision, f1=f1)


def _stratum(matchings: Sequence[_Matching], label: str, value: str) -> GroundedScores:
    return _grounded(matchings, lambda golden: getattr(golden, label) == value)


def _of_pass(results: Sequence[TrialResult], found_by: str) -> GroundedScores:
    return _grounded([_Matching.of(result, lambda finding: finding.found_by == found_by) for result in results])


def _comments(results: Sequence[TrialResult], scored: Sequence[TrialResult]) -> CommentScores:
    counts = [len(result.comments) for result in results if result.complete] or [0]
    return CommentScores(
        median=median(counts),
        most=max(counts),
        worth_reading=Ratio.of(_worth_reading(each) for result in results for each in result.comments if each.support),
        grounded=_grounded([_Matching.of(result, lambda finding: not finding.folded) for result in scored]),
    )


def _dropped(setting: str, results: Sequence[TrialResult]) -> Iterable[Dropped]:
    handed = [
        (golden, finding.removed_by is not None)
        for result in results
        if result.complete
        for golden, finding in zip(result.defects, result.findings, strict=True)
    ]
    for level in (*get_args(GoldenSeverity), "all"):
        rulings = [(golden.true, dropped) for golden, dropped in handed if level in (golden.severity, "all")]
        true, false = (Ratio.of(dropped for label, dropped in rulings if label is side) for side in (True, False))
        yield Dropped(setting=setting, severity=level, true=true, false=false)


def _matches(finding: ScoredFinding, golden: KnownDefect) -> bool:
    """Whether a finding describes a golden one in the same file. Those in the same file have a distance."""
    return golden.id in finding.describes and golden.id in finding.distances


def _worth_reading(finding: ScoredFinding) -> bool:
    return finding.support is Support.SUPPORTED and bool(finding.worth_reading)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 4) if known else None
