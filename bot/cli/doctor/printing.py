"""The doctor's results, for people and for programs."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console

from bot.cli.doctor.results import Result, Status, is_healthy
from bot.cli.formats.page import Page
from bot.domain.phrases import count

_STYLES = {Status.OK: "green", Status.WARNING: "yellow", Status.FAILED: "bold red", Status.UNCHECKED: "dim"}


def as_json(results: Sequence[Result]) -> str:
    checks = [{"check": result.check} | asdict(result) for result in results]
    return json.dumps({"version": 1, "healthy": is_healthy(results), "checks": checks}, indent=2)


def print_results(results: Sequence[Result], console: Console) -> None:
    page, width = Page(console), max(len(result.check) for result in results)
    for result in results:
        label = f"{result.status:<9}  {result.check:<{width}}"
        page.prose(result.detail, indent=0, label=(label, _STYLES[result.status]))
        if result.fix:
            page.prose(result.fix, indent=len(label) + 2, label=("Fix:", "bold"))
    tally = Counter(result.status for result in results)
    page.heading(
        f"{tally[Status.FAILED]} failed, {count(tally[Status.WARNING], 'warning')}, "
        f"{tally[Status.UNCHECKED]} not checked, {tally[Status.OK]} ok."
    )
