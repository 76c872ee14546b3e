"""The learning curve as a small SVG."""

from typing import NamedTuple

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 520, 45, 275


class Line(NamedTuple):
    name: str
    colour: str
    points: list[tuple[int, float]]
    """Votes, and the share that is posted."""


def plot(lines: list[Line], change_at: int, target: float) -> str:
    last = max(votes for line in lines for votes, _ in line.points)

    def x(votes: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * votes / last)

    def y(share: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 320" font-family="sans-serif" font-size="12">',
        '<rect width="600" height="320" fill="#fff"/>',
        f'<text x="{_LEFT}" y="24" font-size="14">Simulation: the share of findings that is still posted</text>',
        f'<text x="{x(last / 2)}" y="310" text-anchor="middle">votes</text>',
    ]
    for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts.append(f'<path d="M{_LEFT} {y(share)}H{_RIGHT}" stroke="#e5e5e5"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y(share) + 4}" text-anchor="end">{share:.0%}</text>')
    parts += [f'<text x="{x(at)}" y="292" text-anchor="middle">{at}</text>' for at in range(0, last + 1, 50)]
    parts += [
        f'<path d="M{x(change_at)} {_TOP}V{_BOTTOM}" stroke="#777" stroke-dasharray="4"/>',
        f'<text x="{x(change_at) + 6}" y="{_BOTTOM - 8}" fill="#555">the team changes its mind on two kinds</text>',
        f'<circle cx="{x(change_at)}" cy="{y(target)}" r="4" fill="#fff" stroke="#cf222e"/>',
        f'<text x="{x(change_at) - 8}" y="{y(target) + 14}" text-anchor="end" fill="#cf222e">target for noise</text>',
    ]
    label = 0
    for line in sorted(lines, key=lambda line: -line.points[-1][1]):
        points = " ".join(f"{x(votes)},{y(share)}" for votes, share in line.points)
        label = max(label + 14, y(line.points[-1][1]) + 4)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{line.colour}" stroke-width="2"/>')
        parts.append(f'<text x="{_RIGHT + 6}" y="{label}" fill="{line.colour}">{line.name}</text>')
    return "\n".join([*parts, "</svg>\n"])
