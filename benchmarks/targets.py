"""A measured figure beside its target."""

import operator
import os
from dataclasses import dataclass

RELATIONS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge, "over": operator.gt}


@dataclass(frozen=True)
class Target:
    what: str
    figure: float
    limit: float
    relation: str = "under"

    @property
    def met(self) -> bool:
        return RELATIONS[self.relation](self.figure, self.limit)


def judge(*targets: Target) -> int:
    """Prints each, and returns the exit status."""
    for it in targets:
        print(f"{'met' if it.met else 'MISSED':6} {it.what}: {it.figure:,.6g} (target: {it.relation} {it.limit:,})")
    print(f"{os.cpu_count()} cores, at a load average of {os.getloadavg()[0]:.1f}")
    return int(not all(it.met for it in targets))
