"""The reworded findings that the benchmarks draw on."""

from pathlib import Path
from typing import NamedTuple

SETS = ("tuning", "held_out")


class Wording(NamedTuple):
    kind: str
    nit: bool
    rule_id: str
    message: str
    explanation: str
    code_snippet: str


def wordings(name: str) -> list[Wording]:
    found = []
    for section in Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").split("\n== ")[1:]:
        heading, *lines = section.strip().split("\n")
        label, rule, kind = heading.split()
        found += [Wording(kind, label == "nit", rule, *line.split(" | ", 2)) for line in lines]
    return found
