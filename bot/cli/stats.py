"""`keeneye stats`: gathers a team's statistics and lessons, and prints them for a person."""

from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console

from bot.changes.git import GitError
from bot.changes.local import worktree_snapshot
from bot.cli.backends import Backend, resolve_team
from bot.cli.console import Printer
from bot.cli.teams import checkout_at
from bot.domain.errors import InputError
from bot.domain.phrases import count, dollars
from bot.learning.lessons import MIN_PULLS, MIN_SUPPORTING, LessonState, LessonSummary, RatedFinding, Silenced
from bot.learning.profiles import RuleProfile
from bot.learning.proposals import Proposal
from bot.learning.stats import Cost, Gate, Precision, Resolution, Stats
from bot.learning.thresholds import MIN_RATED
from bot.policy.load import load_policy
from bot.policy.locations import CONFIG_PATH, EXEMPLARS_PATH

MAX_ROWS = 3
_LESSON_STYLES = {LessonState.ACTIVE: "green", LessonState.WEAKENING: "yellow"}


def _lessons(page: Printer, lessons: Sequence[LessonSummary]) -> None:
    page.heading("Lessons")
    if not lessons:
        page.prose(
            f"None yet. One is written after at least {MIN_SUPPORTING} findings of a kind are voted down, "
            f"on {MIN_PULLS} or more pull requests or branches."
        )
        return
    for lesson in lessons:
        page.prose(lesson.sentence, label=(lesson.id, "cyan"), style="bold")
        facts = ", ".join(lesson.paths) or "all files", *["edited"] * lesson.edited
        page.line("    ", (lesson.state, _LESSON_STYLES.get(lesson.state, "dim")), *(f"; {fact}" for fact in facts))
        _evidence(page, "Voted down", lesson.supporting)
        _evidence(page, "Found useful", lesson.opposing)
        _silenced(page, lesson.silenced)
        page.gap()
    page.prose("`keeneye lessons off LESSON-ID` switches one off. `--format json` lists all the evidence.", style="dim")


def _proposals(page: Printer, proposals: Sequence[Proposal]) -> None:
    if proposals:
        page.heading("Proposed house rules")
    for proposal in proposals:
        page.line("  ", (proposal.id, "cyan"), f"  {', '.join(proposal.paths) or 'all files'}")
        page.prose(proposal.verdict, indent=4, style="bold")
        page.line(f"    Asked for in {count(len(proposal.comments), 'comment')}")
        for each in proposal.comments[:MAX_ROWS]:
            page.prose(f'{each.login}: "{each.body[:300]}"', indent=6)
            page.line((f"        {each.url}", "dim"))
        page.gap()


def _evidence(page: Printer, label: str, findings: Sequence[RatedFinding]) -> None:
    """Those with a reason say the most, so they come first."""
    if findings:
        page.line(f"    {label}: {count(len(findings), 'finding')}")
    for each in sorted(findings, key=lambda each: not each.reason)[:MAX_ROWS]:
        _evidence_row(page, each.title, each.url or each.file)
        if each.reason:
            page.prose(f'"{" ".join(each.reason.split())}"', indent=8)


def _silenced(page: Printer, silenced: Silenced) -> None:
    page.line(f"    Silenced: {count(silenced.total, 'finding') if silenced.total else 'nothing yet'}")
    for each in silenced.newest[:MAX_ROWS]:
        _evidence_row(page, each.title, f"{each.file} #{each.pull}" if each.pull else each.file)


def _evidence_row(page: Printer, title: str, place: str) -> None:
    page.line(f"      {title or '(its text has expired or was not shared)'}", (f"  {place.strip()}", "dim"))


_BAR_WIDTH = 20
_MAX_PERIODS = 13
_MAX_RULES = 30
_MAX_TEAMS = 20
_HOW_TO_RATE = "React to a finding on a pull request with a thumb, or run `keeneye feedback FINDING-ID useful|noise`."


def print_stats(stats: Stats, ledger: Backend, console: Console) -> None:
    page = Printer(console)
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
    _lessons(page, stats.lessons)
    _profiles(page, stats.profiles)
    _noisy(page, stats)
    _gate(page, stats.gate)
    _suggestions(page, stats)


def _nothing_yet(page: Printer, team: str, ledger: Backend) -> None:
    place = f"at {ledger.server}" if ledger.server else "on this machine"
    page.line(f"No findings have been recorded for {team} {place} yet.")
    page.heading("To get some")
    page.prose("Run `keeneye review`, or bring another tool's results with `keeneye events import FILE.sarif`.")
    page.prose("Then rate them with `keeneye feedback FINDING-ID useful|noise|wrong`.")
    if not ledger.server:
        page.prose("For the App's reviews, or those sent with `--server`, add `--server`.")
    if others := [other for other in ledger.teams() if other != team]:
        page.heading("Other teams, for --team")
        for other in others[:_MAX_TEAMS]:
            page.line("  ", (other, "cyan"))
        if len(others) > _MAX_TEAMS:
            page.line((f"  and {len(others) - _MAX_TEAMS:,} more", "dim"))


def _precision(page: Printer, stats: Stats, blocks: str) -> None:
    page.heading("Precision")
    overall = stats.precision
    if overall.value is None:
        page.prose(f"Nothing has been rated yet. {_HOW_TO_RATE}")
        return
    facts = f" of rated findings were useful: {_fraction(overall)}, 95% interval {_interval(overall)}."
    page.line("  ", (f"{overall.value:.0%}", "bold"), facts)
    _resolution(page, stats.resolution)
    page.gap()
    for period, each in list(stats.over_time.items())[-_MAX_PERIODS:]:
        full = round((each.value or 0) * _BAR_WIDTH)
        bar = (blocks[0] * full, "green"), (blocks[1] * (_BAR_WIDTH - full), "dim")
        page.line(f"  {period}  ", *bar, f"  {each.value:4.0%}", (f"  {_fraction(each)}, {_interval(each)}", "dim"))


def _resolution(page: Printer, resolution: Resolution) -> None:
    if resolution.merged:
        page.prose(f"Fixed before the merge: {resolution.fixed:,} of {count(resolution.merged, 'finding')}.")


def _cost(page: Printer, cost: Cost | None) -> None:
    if cost is None:
        return
    page.heading("Cost")
    for name, spend in (cost.by_month | ({"in all": cost.total} if len(cost.by_month) > 1 else {})).items():
        parts = ", ".join(f"{title.lower()} {dollars(amount)}" for title, amount in spend.parts.items())
        page.line(f"  {name:7}", (f"{dollars(spend.dollars):>11}", "bold"), (f"  {parts}", "dim"))


def _profiles(page: Printer, profiles: Sequence[RuleProfile]) -> None:
    page.heading("Rules")
    busiest = sorted(profiles, key=lambda each: (-each.suppress_below, -each.total_findings))[:_MAX_RULES]
    header = "rule", "findings", "useful", "noise", "wrong", "confidence gap", "suppressed"
    rows = [header, *map(_profile_row, busiest)]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(header))]
    for row in rows:
        rule, *numbers, effect = row
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(numbers, widths[1:], strict=False))
        plain, learned = ("dim", "dim") if row is header else ("", "yellow")
        page.line((f"  {rule}{' ' * (widths[0] - cell_len(rule))}{figures}", plain), (f"  {effect}", learned))
    if len(profiles) > len(busiest):
        page.line((f"  and {len(profiles) - len(busiest):,} more (--format json lists all)", "dim"))


def _profile_row(profile: RuleProfile) -> tuple[str, ...]:
    counts = profile.total_findings, profile.useful_count, profile.noise_count, profile.wrong_count
    gap = "-" if profile.conf_calibration is None else f"{profile.conf_calibration:+.2f}"
    threshold = profile.suppress_below
    effect = "at any confidence" if threshold > 1 else f"below {threshold:.2f}" if threshold else ""
    return profile.rule_id, *(f"{number:,}" for number in counts), gap, effect


def _noisy(page: Printer, stats: Stats) -> None:
    if not _rated(stats.precision):
        return
    page.heading("Noisy categories")
    if not stats.noisy_categories:
        page.prose(f"None with {MIN_RATED} or more ratings had over half of its findings dismissed.")
    for rule, each in stats.noisy_categories.items():
        page.line("  ", (rule, "yellow"), f"  {each.dismissed:,} of {_rated(each):,} dismissed")


def _gate(page: Printer, gate: Gate) -> None:
    page.heading("A gate on critical findings")
    criticals, needed = gate.criticals, f"{gate.needed:.0%}"
    record = f"{_fraction(criticals)} rated criticals were useful (95% interval {_interval(criticals)})."
    label, advice = {
        "yes": (("Justified", "bold green"), f"Set `fail_on: critical` in `{CONFIG_PATH}`."),
        "no": (("Not justified", "bold red"), f"A gate needs {needed}."),
        "too few": (("Too early to say", "bold"), f"The whole interval must lie at or above {needed}."),
    }[gate.justified]
    page.prose(f"{record} {advice}" if _rated(criticals) else "No critical finding has been rated.", label=label)


def _suggestions(page: Printer, stats: Stats) -> None:
    _proposals(page, stats.proposed_rules)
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


def gather_stats(ledger: Backend, team: str | None) -> Stats:
    stats = ledger.stats(resolve_team(ledger, team))
    return stats.without_committed(_own_exemplars()) if stats.suggested_exemplars or stats.proposed_rules else stats


def _own_exemplars() -> list[str]:
    checkout = checkout_at(Path())
    if checkout is None or checkout.root is None:
        return []
    try:
        with worktree_snapshot(checkout.folder) as files:
            return [exemplar.id for exemplar in load_policy(files, ()).exemplars if not exemplar.builtin]
    except GitError as error:
        raise InputError(str(error)) from error
