"""Carrying line numbers across a change, and measuring how far a finding is from a defect."""

from collections.abc import Iterable

from bot.changes.change import Change, FileChange
from bot.domain.finding import Side
from bot.evaluation.corpus import Place

_SAME_PLACE_WITHIN = 10


def after_change(place: Place, change: Change) -> Place:
    """Where lines of the base end up, together with whatever was added among them or right beside them."""
    file = next((file for file in change.files if file.old_path == place.file), None)
    if file is None:
        return place
    first = min(_at_head(file, place.first), _at_head(file, place.first - 1) + 1)
    return Place(file=file.path, first=first, last=max(first, _at_head(file, place.last + 1) - 1))


def place_at_head(path: str, first: int, last: int, side: Side, change: Change) -> Place:
    """A finding about removed lines is where those lines would have stood."""
    file = change.by_path.get(path)
    old_path = file.old_path if file and side is Side.BASE else None
    place = Place(file=old_path or path, first=max(first, 1), last=max(first, last, 1))
    return after_change(place, change) if old_path else place


def lines_between(place: Place, others: Iterable[Place]) -> int | None:
    """To the nearest of `others`: 0 if they overlap, None if none is in the same file."""
    gaps = (max(other.first - place.last, place.first - other.last, 0) for other in others if other.file == place.file)
    return min(gaps, default=None)


def gathered(lines: Iterable[tuple[str, int]]) -> tuple[Place, ...]:
    """Lines that lie close together, as one place each."""
    places: list[Place] = []
    for file, line in sorted(lines):
        if places and places[-1].file == file and line - places[-1].last <= _SAME_PLACE_WITHIN:
            places[-1] = Place(file=file, first=places[-1].first, last=line)
        else:
            places.append(Place(file=file, first=line, last=line))
    return tuple(places)


def _at_head(file: FileChange, old_line: int) -> int:
    shift = 0
    for line in file.lines if old_line else ():
        if line.old is not None and line.old >= old_line:
            break
        shift += line.added - line.removed
    return old_line + shift
