"""The legs of a job's matrix, and the names of their checks."""

from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from bot.policy.ci.data import UNKNOWN, dig, items, mapping, string
from bot.policy.ci.expressions import Contexts, interpolate

MAX_LEGS = 256  # GitHub's own limit


@dataclass(frozen=True, slots=True)
class Leg:
    values: dict[str, Any] | None
    """None when the whole matrix is computed during the run."""
    shown: tuple[Any, ...] = ()
    """The values that GitHub puts after the job's name."""


def legs(job: dict[str, Any]) -> list[Leg]:
    matrix = dig(job, "strategy", "matrix")
    if matrix is None:
        return [Leg({})]
    if not isinstance(matrix, dict) or isinstance(matrix.get("include"), str):
        return [Leg(None, (UNKNOWN,))]
    axes = {key: items(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    rows = [dict(zip(axes, row, strict=True)) for row in islice(product(*axes.values()), MAX_LEGS)] if axes else []
    excluded = [mapping(entry) for entry in items(matrix.get("exclude"))[:MAX_LEGS]]
    rows = [row for row in rows if not any(entry and entry.items() <= row.items() for entry in excluded)]
    shown, added = [tuple(row.values()) for row in rows], []
    for entry in map(mapping, items(matrix.get("include"))[:MAX_LEGS]):
        extended = [row for row in rows if all(row[key] == entry[key] for key in entry if key in axes)]
        for row in extended:
            row.update(entry)
        added += [] if extended else [Leg(entry, tuple(entry.values()))]
    return [Leg(row, values) for row, values in zip(rows, shown, strict=True)] + added


def check_names(job_id: str, job: dict[str, Any], leg: Leg, contexts: Contexts) -> tuple[str, ...]:
    """The likeliest name first. A name that mentions the matrix gets no suffix."""
    name = interpolate(job.get("name"), contexts).strip() or job_id
    if not leg.shown or "matrix." in string(job.get("name")):
        return (name,)
    flat = [part for value in leg.shown for part in (value.values() if isinstance(value, dict) else [value])]
    suffix = ", ".join(filter(None, (interpolate(part, contexts) for part in flat)))
    return f"{name} ({suffix})", f"{name} ({suffix}, {UNKNOWN})"
