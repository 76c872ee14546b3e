"""A team's statistics for a person at a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console

from bot.cli.formats.page import Page
from bot.cli.ledger import Ledger
from bot.cli.stats.lessons import print_lessons, print_proposals
from bot.domain.phrases import count, dollars
from bot.learning.insights import Gate, Precision, Resolution
from bot.learning.profiles import RuleProfile
from bot.learning.stats import Cost, Stats
from bot.learning.thresholds import MIN_RATED
from bot.policy.places import CONFIG_PATH, EXEMPLARS_PATH

_BAR = 20
_MOST_PERIODS = 13
_MOST_RULES = 30
_MOST_TEAMS = 20
_HOW_TO_RATE = "React to a finding on a pull request with a thumb, or run `keeneye feedback FINDING-ID useful|noise`."


def print_stats(stats: Stats, ledger: Ledger, console: Console) -> None:
    page = Page(console)
    if not stats.findings:
        _nothing_yet(page, stats.team_id, ledger)
        _cost(page, stats.cost)
        _suggestions(page, stats)
        return
    page.line(
        (stats.team_id, "bold"), (f"  {count(stats.findings, 'finding')}, {_rated(stats.precision):,} rated", "dim")
    )
    _precision(page, stats, "█░" if console.encoding.startswith("utf") else "#.")
    _cost(page, stats.cost)
    print_lessons(page, stats.lessons)
    _profiles(page, stats.profiles)
    _noisy(page, stats)
    _gate(page, stats.gate)
    _suggestions(page, stats)


def _nothing_yet(page: Page, team: str, ledger: Ledger) -> None:
    place = f"at {ledger.server}" if ledger.server else "on this machine"
    page.line(f"No findings have been recorded for {team} {place} yet.")
    page.heading("To get some")
    page.prose("Run `keeneye review`, or bring another tool's results with `keeneye events import FILE.sarif`.")
    page.prose("Then rate them with `keeneye feedback FINDING-ID useful|noise|wrong`.")
    if not ledger.server:
        page.prose("For the App's reviews, or those sent with `--server`, add `--server`.")
    if others := [other for other in ledger.teams() if other != team]:
        page.heading("Other teams, for --team")
        for other in others[:_MOST_TEAMS]:
            page.line("  ", (other, "cyan"))
        if len(others) > _MOST_TEAMS:
            page.line((f"  and {len(others) - _MOST_TEAMS:,} more", "dim"))


def _precision(page: Page, stats: Stats, blocks: str) -> None:
    page.heading("Precision")
    overall = stats.precision
    if overall.value is None:
        page.prose(f"Nothing has been rated yet. {_HOW_TO_RATE}")
        return
    facts = f" of rated findings were useful: {_fraction(overall)}, 95% interval {_interval(overall)}."
    page.line("  ", (f"{overall.value:.0%}", "bold"), facts)
    _resolution(page, stats.resolution)
    page.gap()
    for period, each in list(stats.over_time.items())[-_MOST_PERIODS:]:
        full = round((each.value or 0) * _BAR)
        bar = (blocks[0] * full, "green"), (blocks[1] * (_BAR - full), "dim")
        page.line(f"  {period}  ", *bar, f"  {each.value:4.0%}", (f"  {_fraction(each)}, {_interval(each)}", "dim"))


def _resolution(page: Page, resolution: Resolution) -> None:
    if resolution.merged:
        page.prose(f"Fixed before the merge: {resolution.fixed:,} of {count(resolution.merged, 'finding')}.")


def _cost(page: Page, cost: Cost | None) -> None:
    if cost is None:
        return
    page.heading("Cost")
    for name, spend in (cost.by_month | ({"in all": cost.total} if len(cost.by_month) > 1 else {})).items():
        parts = ", ".join(f"{title.lower()} {dollars(amount)}" for title, amount in spend.parts.items())
        page.line(f"  {name:7}", (f"{dollars(spend.dollars):>11}", "bold"), (f"  {parts}", "dim"))


def _profiles(page: Page, profiles: Sequence[RuleProfile]) -> None:
    page.heading("Rules")
    busiest = sorted(profiles, key=lambda each: (-each.suppress_below, -each.total_findings))[:_MOST_RULES]
    header = "rule", "findings", "useful", "noise", "wrong", "confidence gap", "suppressed"
    rows = [header, *map(_row, busiest)]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(header))]
    for row in rows:
        rule, *numbers, effect = row
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(numbers, widths[1:], strict=False))
        plain, learned = ("dim", "dim") if row is header else ("", "yellow")
        page.line((f"  {rule}{' ' * (widths[0] - cell_len(rule))}{figures}", plain), (f"  {effect}", learned))
    if len(profiles) > len(busiest):
        page.line((f"  and {len(profiles) - len(busiest):,} more (--format json lists all)", "dim"))


def _row(profile: RuleProfile) -> tuple[str, ...]:
    counts = profile.total_findings, profile.useful_count, profile.noise_count, profile.wrong_count
    gap = "-" if profile.conf_calibration is None else f"{profile.conf_calibration:+.2f}"
    threshold = profile.suppress_below
    effect = "at any confidence" if threshold > 1 else f"below {threshold:.2f}" if threshold else ""
    return profile.rule_id, *(f"{number:,}" for number in counts), gap, effect


def _noisy(page: Page, stats: Stats) -> None:
    if not _rated(stats.precision):
        return
    page.heading("Noisy categories")
    if not stats.noisy_categories:
        page.prose(f"None with {MIN_RATED} or more ratings had over half of its findings dismissed.")
    for rule, each in stats.noisy_categories.items():
        page.line("  ", (rule, "yellow"), f"  {each.dismissed:,} of {_rated(each):,} dismissed")


def _gate(page: Page, gate: Gate) -> None:
    page.heading("A gate on critical findings")
    criticals, needed = gate.criticals, f"{gate.needed:.0%}"
    record = f"{_fraction(criticals)} rated criticals were useful (95% interval {_interval(criticals)})."
    label, advice = {
        "yes": (("Justified", "bold green"), f"Set `fail_on: critical` in `{CONFIG_PATH}`."),
        "no": (("Not justified", "bold red"), f"A gate needs {needed}."),
        "too few": (("Too early to say", "bold"), f"The whole interval must lie at or above {needed}."),
    }[gate.justified]
    page.prose(f"{record} {advice}" if _rated(criticals) else "No critical finding has been rated.", label=label)


def _suggestions(page: Page, stats: Stats) -> None:
    print_proposals(page, stats.proposed_rules)
    entries = [
        *(
            (f"From lesson {it.lesson}: {count(it.voted_down, 'finding')} voted down", it.yaml)
            for it in stats.suggested_exemplars
        ),
        *((f"Asked for in {count(len(it.comments), 'comment')}", it.yaml) for it in stats.proposed_rules),
    ]
    if not entries:
        return
    page.heading("Suggested exemplars")
    page.prose(f"Paste these into `{EXEMPLARS_PATH}`, polish each verdict, and run `keeneye check --backtest`.")
    page.gap()
    page.line("exemplars:")
    for origin, yaml in entries:
        page.line((f"  # {origin}", "dim"))
        for row in yaml.removesuffix("\n").split("\n"):
            page.line(row)


def _rated(precision: Precision) -> int:
    return precision.accepted + precision.dismissed


def _fraction(precision: Precision) -> str:
    return f"{precision.accepted:,} of {_rated(precision):,}"


def _interval(precision: Precision) -> str:
    return f"{precision.low:.0%} to {precision.high:.0%}"
