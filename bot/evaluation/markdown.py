"""A Summary as a page of Markdown, with the plots that it links to."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

from bot.domain.phrases import count
from bot.evaluation.quality import Estimate, Quality, Scores
from bot.evaluation.registration import ThresholdCheck
from bot.evaluation.results import Failure
from bot.evaluation.summary import Spread, Summary

Panels = Mapping[str, Mapping[str, Estimate]]
"""By heading, and then by setting."""

_ROW, _MARGIN, _AXIS, _NUMBERS, _CHARACTER = 24, 16, 400, 130, 7.5
_TICKS = 4
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # apart also for the colour-blind

NOTHING = "n/a"
HEADINGS = {
    Quality.RECALL_PRE_FIX: "Recall, pre-fix",
    Quality.RECALL_INTRODUCED: "Recall, introduced",
    Quality.RECURRENCE: "Repaired, but reported again",
    Quality.NOISE: "Comments a clean review",
    Quality.UNSUPPORTED: "Unsupported findings a review",
}
_PLOTS = {"recall.svg": ("Recall and recurrence", True), "noise.svg": ("Noise", False)}


def to_markdown(summary: Summary) -> str:
    sections = (_opening, _verdicts, _quality, _breakdowns, _stages, _relevance, _operation, _cases)
    return "\n\n".join(block for section in sections for block in section(summary)) + "\n"


def plots(summary: Summary) -> dict[str, str]:
    """Draws the plots, by file name. One with nothing to show is left out."""
    drawn = {}
    for name, (title, shares) in _PLOTS.items():
        panels = {
            HEADINGS[quality]: rows
            for quality in Quality
            if quality.is_share == shares
            and (rows := {each.setting: each.scores[quality] for each in summary.settings if quality in each.scores})
        }
        if panels:
            drawn[name] = _interval_plot(title, panels, shares)
    return drawn


def _interval_plot(title: str, panels: Panels, shares: bool) -> str:
    settings = list(dict.fromkeys(name for rows in panels.values() for name in rows))
    left = 3 * _MARGIN + _CHARACTER * max(map(len, settings))
    end = 1 if shares else math.ceil(max(estimate.high for rows in panels.values() for estimate in rows.values()))
    form = ".0%" if shares else ".2f"

    def x(value: float) -> float:
        return round(left + _AXIS * value / end, 1)

    marks, y = [], _MARGIN
    for heading, rows in panels.items():
        y += _ROW
        marks.append(_text(_MARGIN, y - 4, heading, 'font-weight="bold"'))
        bottom = y + len(rows) * _ROW
        marks += (f'<path d="M{x(end * tick / _TICKS)} {y}V{bottom}" stroke="#ddd"/>' for tick in range(_TICKS + 1))
        for name, estimate in rows.items():
            colour, middle = _COLOURS[settings.index(name) % len(_COLOURS)], y + _ROW // 2
            marks += [
                _text(2 * _MARGIN, middle + 4, name),
                f'<path d="M{x(estimate.low)} {middle}H{x(estimate.high)}" stroke="{colour}" stroke-width="2"/>',
                f'<circle cx="{x(estimate.value)}" cy="{middle}" r="5" fill="{colour}"/>',
                _text(x(end) + _MARGIN, middle + 4, f"{estimate.value:{form}}, n={estimate.n}"),
            ]
            y += _ROW
    ticks = (end * tick / _TICKS for tick in range(_TICKS + 1))
    marks += (_text(x(tick), y + _MARGIN, f"{tick:{form}}", 'text-anchor="middle"') for tick in ticks)
    size = f'width="{left + _AXIS + _NUMBERS:g}" height="{y + 2 * _MARGIN}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" role="img">'
    return "\n".join([opening, f"<title>{escape(title)}</title>", f'<rect {size} fill="#fff"/>', *marks, "</svg>\n"])


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(text)}</text>'


def _opening(summary: Summary) -> Iterator[str]:
    yield f"# Evaluation: {plain(summary.run)}"
    reviews, cases = count(len(summary.cases), "review"), count(len({row.case for row in summary.cases}), "case")
    yield (
        f"{reviews} of {cases}. This is {'' if summary.registered else 'not '}the registered run. Whether a finding "
        "describes a defect, whether it is supported, and whether a note is relevant are all model-labelled."
    )
    yield fact_list(summary.facts)


def fact_list(facts: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(f"- {name.capitalize()}: {plain('; '.join(values))}" for name, values in facts.items() if values)


def _verdicts(summary: Summary) -> Iterator[str]:
    yield from ("## Registered thresholds", plain(summary.question), _checks(summary.thresholds))
    yield from ("## Aims", _checks(summary.aims))


def _checks(checks: Sequence[ThresholdCheck]) -> str:
    rows = (
        (check.title, check.cases, f"{check.bound} {check.limit:g}", check.value, check.outcome, check.remark)
        for check in checks
    )
    return table(("Measure", "Cases", "Bound", "Value", "Outcome", "Remark"), rows)


def _quality(summary: Summary) -> Iterator[str]:
    yield "## Quality"
    yield "Each figure has its 95% interval, and the number of defects or cases behind it."
    yield _scores(("Setting",), [((each.setting,), each.scores) for each in summary.settings])
    yield from (f"![{_PLOTS[name][0]}]({name})" for name in plots(summary))
    if summary.comparisons:
        yield "Against `default`, on the cases that both can be scored on:"
        yield table(
            ("Measure", "Setting", "Cases", "Its total", "Default's total", "Cases above", "Cases below"),
            (tuple(value for _, value in comparison) for comparison in summary.comparisons),
        )
    yield "### Localisation"
    yield "Where the closest finding that described a defect was. One that is elsewhere does not locate it."
    yield table(
        ("Setting", "On its lines", "Near", "Elsewhere"),
        ((each.setting, *(value for _, value in each.localisation)) for each in summary.settings),
    )


def _breakdowns(summary: Summary) -> Iterator[str]:
    for dimension in summary.settings[0].by:
        rows = [
            ((each.setting, group), scores)
            for each in summary.settings
            for group, scores in (*each.by[dimension].groups.items(), ("macro average", each.by[dimension].macro))
            if scores
        ]
        if rows:
            yield from (f"### By {dimension}", _scores(("Setting", dimension.capitalize()), rows))


def _stages(summary: Summary) -> Iterator[str]:
    rows = [(each.setting, *(value for _, value in stage)) for each in summary.settings for stage in each.removed]
    if rows:
        yield "## What each stage removed"
        yield "A defect is lost only if no finding that was left located it."
        yield table(("Setting", "Stage", "True: a known defect", "True: other", "False", "Unclear", "Lost"), rows)


def _relevance(summary: Summary) -> Iterator[str]:
    if summary.relevance:
        yield "## Retrieval relevance"
        yield "Whether the top k notes bear on the known defect, whatever the review then found."
        yield table(
            ("Setting", "k", "Notes that are relevant", "Cases with a relevant note"),
            (
                (name, rank.k, _estimate(rank.precision, True), _estimate(rank.hit, True))
                for name, ranks in summary.relevance.items()
                for rank in ranks
            ),
        )


def _operation(summary: Summary) -> Iterator[str]:
    yield "## Time, cost and failures"
    yield "Median / mean / 90th percentile of the complete reviews. Times that were marked as meaningless are left out."
    yield table(
        ("Setting", "Reviews", "Seconds", "Dollars", "Failed", "Failed, then run again", "Not judged"),
        (
            (
                *(each.setting, each.reviews, spread_cell(each.seconds, ".1f"), spread_cell(each.dollars, ".3f")),
                *(_failures(each.failures), _failures(each.retried), each.not_judged),
            )
            for each in summary.settings
        ),
    )
    yield f"These reviews cost ${summary.review_dollars:.2f}, and judging them ${summary.judge_dollars:.2f}."


def _cases(summary: Summary) -> Iterator[str]:
    yield "## Every review"
    yield table(
        ("Case", "Setting", "Repeat", "Defects located", "Findings", "Unsupported", "Dollars", "Failure"),
        (
            (
                *(row.case, row.setting, row.repeat),
                f"{row.located} of {row.defects}" if row.defects and row.located is not None else None,
                *(row.findings, row.unsupported, f"{row.dollars:.3f}", row.failure or ""),
            )
            for row in summary.cases
        ),
    )


def _scores(headings: tuple[str, ...], rows: Sequence[tuple[tuple[str, ...], Scores]]) -> str:
    shown = [quality for quality in Quality if any(quality in scores for _, scores in rows)]
    return table(
        (*headings, *(HEADINGS[quality] for quality in shown)),
        ((*names, *(_estimate(scores.get(quality), quality.is_share) for quality in shown)) for names, scores in rows),
    )


def _estimate(estimate: Estimate | None, is_share: bool) -> str:
    if estimate is None:
        return NOTHING
    form = ".0%" if is_share else ".2f"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}}, n={estimate.n})"


def spread_cell(spread: Spread | None, form: str) -> str:
    return f"{spread.median:{form}} / {spread.mean:{form}} / {spread.p90:{form}}" if spread else NOTHING


def _failures(failures: Mapping[Failure, int]) -> str:
    return ", ".join(f"{number} {kind}" for kind, number in sorted(failures.items())) or "0"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    return NOTHING if value is None else f"{value:.4g}" if isinstance(value, float) else plain(str(value))


def plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(text.split()))
