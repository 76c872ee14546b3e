"""A run's ReviewBench scores as a page of Markdown."""

from collections.abc import Iterator

from bot.domain.phrases import count
from bot.evaluation.markdown import NOTHING, fact_list, plain, spread_cell, table
from bot.evaluation.reviewbench.cases import CREDIT
from bot.evaluation.reviewbench.scores import GroundedScores, Miss, Ratio, ReviewBenchScores

_GROUNDED = ("Recall", "Precision", "F1")


def to_markdown(scores: ReviewBenchScores) -> str:
    sections = [_totals, _comments, _strata, _misses, _cost] if scores.settings else []
    return "\n\n".join(block for section in (_opening, *sections, _meta_review) for block in section(scores)) + "\n"


def _opening(scores: ReviewBenchScores) -> Iterator[str]:
    yield f"# ReviewBench: {plain(scores.run)}"
    yield (
        f"{count(len(scores.cases), 'pull request')} of {CREDIT} The matches, and whether a finding is true and worth "
        "reading, are model-labelled by this run's own judge, so the scores are not comparable with the leaderboard's."
    )
    yield fact_list(scores.facts)


def _totals(scores: ReviewBenchScores) -> Iterator[str]:
    yield "## Every finding"
    yield "Grounded scores, pooled over the reviews. A macro average weighs each review alike."
    yield table(
        (
            "Setting",
            "Findings",
            *_GROUNDED,
            *(f"{kind} {score}" for kind in ("Macro", "Augmented") for score in ("recall", "precision")),
        ),
        (
            (
                *(each.setting, each.findings, *_grounded(each.grounded)),
                *(_percent(each.macro_recall), _percent(each.macro_precision)),
                *(_share(each.augmented_recall), _share(each.augmented_precision)),
            )
            for each in scores.settings
        ),
    )


def _comments(scores: ReviewBenchScores) -> Iterator[str]:
    yield "## Inline comments"
    yield "The findings that are not folded. A baseline folds none."
    yield table(
        ("Setting", "Median", "Most", "True and worth reading", *_GROUNDED),
        (
            (each.setting, it.median, it.most, _share(it.worth_reading), *_grounded(it.grounded))
            for each in scores.settings
            for it in [each.comments]
        ),
    )


def _strata(scores: ReviewBenchScores) -> Iterator[str]:
    for dimension in ("severity", "category", "pass"):
        rows = [
            (name, each.setting, *_grounded(grounded))
            for each in scores.settings
            for name, grounded in getattr(each, f"by_{dimension}").items()
        ]
        if rows:
            yield from (f"## By {dimension}", table((dimension.capitalize(), "Setting", *_GROUNDED), rows))


def _misses(scores: ReviewBenchScores) -> Iterator[str]:
    yield "## Why true findings were missed"
    yield table(
        ("Setting", *(miss.capitalize() for miss in Miss)),
        ((each.setting, *each.misses.values()) for each in scores.settings),
    )


def _cost(scores: ReviewBenchScores) -> Iterator[str]:
    yield "## Cost and failures"
    yield (
        "Median / mean / 90th percentile of the complete reviews. An incomplete review is scored on what it found. "
        "One that is not matched yet, or met an outage or a timeout, is left out."
    )
    yield table(
        ("Setting", "Reviews", "Dollars", "Round trips", "Incomplete", "Not scored"),
        (
            (
                *(each.setting, each.reviews, spread_cell(each.dollars, ".3f"), spread_cell(each.round_trips, ".1f")),
                *(each.incomplete, each.not_scored),
            )
            for each in scores.settings
        ),
    )


def _meta_review(scores: ReviewBenchScores) -> Iterator[str]:
    if scores.meta_review:
        yield "## What the meta-review drops of the golden findings"
        yield table(
            ("Setting", "Severity", "Of the true", "Of the false"),
            ((row.setting, row.severity, _share(row.true), _share(row.false)) for row in scores.meta_review),
        )


def _grounded(grounded: GroundedScores) -> tuple[str, str, str]:
    return _share(grounded.recall), _share(grounded.precision), _percent(grounded.f1).removesuffix("%")


def _share(share: Ratio) -> str:
    return f"{_percent(share.value)} ({share.part} of {share.whole})" if share.whole else NOTHING


def _percent(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.0%}"
