"""Estimates and their intervals, drawn as SVG."""

import math
from collections.abc import Mapping
from html import escape

from bot.evaluation.intervals import Estimate

Panels = Mapping[str, Mapping[str, Estimate]]
"""By heading, and then by setting."""

_ROW, _MARGIN, _AXIS, _NUMBERS, _CHARACTER = 24, 16, 400, 130, 7.5
_TICKS = 4
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # apart also for the colour-blind


def interval_plot(title: str, panels: Panels, shares: bool) -> str:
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
