"""Carries out `keeneye stats`: gathers a team's statistics and lessons, and prints them."""

from collections.abc import Sequence
from pathlib import Path

import typer
from rich.cells import cell_len
from rich.console import Console

from bot.changes.git import GitError
from bot.changes.local import worktree_snapshot
from bot.cli.backends import Backend, open_backend, resolve_team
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
from bot.settings import Settings

_BAR_WIDTH = 20
_MAX_PERIODS = 13
_MAX_ROWS = 3
_MAX_RULES = 30
_MAX_TEAMS = 20
_LESSON_STYLES = {LessonState.ACTIVE: "green", LessonState.WEAKENING: "yellow"}
_HOW_TO_RATE = "React to a finding on a pull request with a thumb, or run `keeneye feedback FINDING-ID useful|noise`."


def run_stats(team: str | None, server: str | None, as_json: bool) -> None:
    backend = open_backend(Settings.from_environment(), server)
    stats = backend.stats(resolve_team(backend, team))
    if stats.suggested_exemplars or stats.proposed_rules:
        stats = stats.without_committed(_own_exemplars())
    if as_json:
        typer.echo(stats.model_dump_json(indent=2, ensure_ascii=True))
    else:
        _print_stats(stats, backend, Console())


def _own_exemplars() -> list[str]:
    checkout = checkout_at(Path())
    if checkout is None or checkout.root is None:
        return []
    try:
        with worktree_snapshot(checkout.folder) as files:
            return [exemplar.id for exemplar in load_policy(files, ()).exemplars if not exemplar.builtin]
    except GitError as error:
        raise InputError(str(error)) from error


def _print_stats(stats: Stats, backend: Backend, console: Console) -> None:
    out = Printer(console)
    if not stats.findings:
        _nothing_yet(out, stats.team_id, backend)
        _cost(out, stats.cost)
        _suggestions(out, stats)
        return
    out.line(
        (stats.team_id, "bold"), (f"  {count(stats.findings, 'finding')}, {_rated(stats.precision):,} rated", "dim")
    )
    _precision(out, stats, "█░" if console.encoding.startswith("utf") else "#.")
    _cost(out, stats.cost)
    _lessons(out, stats.lessons)
    _profiles(out, stats.profiles)
    _noisy(out, stats)
    _gate(out, stats.gate)
    _suggestions(out, stats)


def _nothing_yet(out: Printer, team: str, backend: Backend) -> None:
    place = f"at {backend.server}" if backend.server else "on this machine"
    out.line(f"No findings have been recorded for {team} {place} yet.")
    out.heading("To get some")
    out.prose("Run `keeneye review`, or bring another tool's results with `keeneye events import FILE.sarif`.")
    out.prose("Then rate them with `keeneye feedback FINDING-ID useful|noise|wrong`.")
    if not backend.server:
        out.prose("For the App's reviews, or those sent with `--server`, add `--server`.")
    if others := [other for other in backend.teams() if other != team]:
        out.heading("Other teams, for --team")
        for other in others[:_MAX_TEAMS]:
            out.line("  ", (other, "cyan"))
        if len(others) > _MAX_TEAMS:
            out.line((f"  and {len(others) - _MAX_TEAMS:,} more", "dim"))


def _precision(out: Printer, stats: Stats, blocks: str) -> None:
    out.heading("Precision")
    overall = stats.precision
    if overall.value is None:
        out.prose(f"Nothing has been rated yet. {_HOW_TO_RATE}")
        return
    facts = f" of rated findings were useful: {_fraction(overall)}, 95% interval {_interval(overall)}."
    out.line("  ", (f"{overall.value:.0%}", "bold"), facts)
    _resolution(out, stats.resolution)
    out.gap()
    for period, each in list(stats.over_time.items())[-_MAX_PERIODS:]:
        full = round((each.value or 0) * _BAR_WIDTH)
        bar = (blocks[0] * full, "green"), (blocks[1] * (_BAR_WIDTH - full), "dim")
        out.line(f"  {period}  ", *bar, f"  {each.value:4.0%}", (f"  {_fraction(each)}, {_interval(each)}", "dim"))


def _resolution(out: Printer, resolution: Resolution) -> None:
    if resolution.merged:
        out.prose(f"Fixed before the merge: {resolution.fixed:,} of {count(resolution.merged, 'finding')}.")


def _cost(out: Printer, cost: Cost | None) -> None:
    if cost is None:
        return
    out.heading("Cost")
    for name, spend in (cost.by_month | ({"in all": cost.total} if len(cost.by_month) > 1 else {})).items():
        parts = ", ".join(f"{title.lower()} {dollars(amount)}" for title, amount in spend.parts.items())
        out.line(f"  {name:7}", (f"{dollars(spend.dollars):>11}", "bold"), (f"  {parts}", "dim"))


def _lessons(out: Printer, lessons: Sequence[LessonSummary]) -> None:
    out.heading("Lessons")
    if not lessons:
        out.prose(
            f"None yet. One is written after at least {MIN_SUPPORTING} findings of a kind are voted down, "
            f"on {MIN_PULLS} or more pull requests or branches."
        )
        return
    for lesson in lessons:
        out.prose(lesson.sentence, label=(lesson.id, "cyan"), style="bold")
        facts = ", ".join(lesson.paths) or "all files", *["edited"] * lesson.edited
        out.line("    ", (lesson.state, _LESSON_STYLES.get(lesson.state, "dim")), *(f"; {fact}" for fact in facts))
        _evidence(out, "Voted down", lesson.supporting)
        _evidence(out, "Found useful", lesson.opposing)
        _silenced(out, lesson.silenced)
        out.gap()
    out.prose("`keeneye lessons off LESSON-ID` switches one off. `--format json` lists all the evidence.", style="dim")


def _evidence(out: Printer, label: str, findings: Sequence[RatedFinding]) -> None:
    """Prints a few of the findings, first those with a reason, which say the most."""
    if findings:
        out.line(f"    {label}: {count(len(findings), 'finding')}")
    for each in sorted(findings, key=lambda each: not each.reason)[:_MAX_ROWS]:
        _evidence_row(out, each.title, each.url or each.file)
        if each.reason:
            out.prose(f'"{" ".join(each.reason.split())}"', indent=8)


def _silenced(out: Printer, silenced: Silenced) -> None:
    out.line(f"    Silenced: {count(silenced.total, 'finding') if silenced.total else 'nothing yet'}")
    for each in silenced.newest[:_MAX_ROWS]:
        _evidence_row(out, each.title, f"{each.file} #{each.pull}" if each.pull else each.file)


def _evidence_row(out: Printer, title: str, place: str) -> None:
    out.line(f"      {title or '(its text has expired or was not shared)'}", (f"  {place.strip()}", "dim"))


def _profiles(out: Printer, profiles: Sequence[RuleProfile]) -> None:
    out.heading("Rules")
    busiest = sorted(profiles, key=lambda each: (-each.suppress_below, -each.total_findings))[:_MAX_RULES]
    header = "rule", "findings", "useful", "noise", "wrong", "confidence gap", "suppressed"
    rows = [header, *map(_profile_row, busiest)]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(header))]
    for row in rows:
        rule, *numbers, effect = row
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(numbers, widths[1:], strict=False))
        plain, learned = ("dim", "dim") if row is header else ("", "yellow")
        out.line((f"  {rule}{' ' * (widths[0] - cell_len(rule))}{figures}", plain), (f"  {effect}", learned))
    if len(profiles) > len(busiest):
        out.line((f"  and {len(profiles) - len(busiest):,} more (--format json lists all)", "dim"))


def _profile_row(profile: RuleProfile) -> tuple[str, ...]:
    counts = profile.total_findings, profile.useful_count, profile.noise_count, profile.wrong_count
    gap = "-" if profile.conf_calibration is None else f"{profile.conf_calibration:+.2f}"
    threshold = profile.suppress_below
    effect = "at any confidence" if threshold > 1 else f"below {threshold:.2f}" if threshold else ""
    return profile.rule_id, *(f"{number:,}" for number in counts), gap, effect


def _noisy(out: Printer, stats: Stats) -> None:
    if not _rated(stats.precision):
        return
    out.heading("Noisy categories")
    if not stats.noisy_categories:
        out.prose(f"None with {MIN_RATED} or more ratings had over half of its findings dismissed.")
    for rule, each in stats.noisy_categories.items():
        out.line("  ", (rule, "yellow"), f"  {each.dismissed:,} of {_rated(each):,} dismissed")


def _gate(out: Printer, gate: Gate) -> None:
    out.heading("A gate on critical findings")
    criticals, needed = gate.criticals, f"{gate.needed:.0%}"
    record = f"{_fraction(criticals)} rated criticals were useful (95% interval {_interval(criticals)})."
    label, advice = {
        "yes": (("Justified", "bold green"), f"Set `fail_on: critical` in `{CONFIG_PATH}`."),
        "no": (("Not justified", "bold red"), f"A gate needs {needed}."),
        "too few": (("Too early to say", "bold"), f"The whole interval must lie at or above {needed}."),
    }[gate.justified]
    out.prose(f"{record} {advice}" if _rated(criticals) else "No critical finding has been rated.", label=label)


def _suggestions(out: Printer, stats: Stats) -> None:
    _proposals(out, stats.proposed_rules)
    entries = [
        *(
            (f"From lesson {it.lesson}: {count(it.voted_down, 'finding')} voted down", it.yaml)
            for it in stats.suggested_exemplars
        ),
        *((f"Asked for in {count(len(it.comments), 'comment')}", it.yaml) for it in stats.proposed_rules),
    ]
    if not entries:
        return
    out.heading("Suggested exemplars")
    out.prose(f"Paste these into `{EXEMPLARS_PATH}`, polish each verdict, and run `keeneye check --backtest`.")
    out.gap()
    out.line("exemplars:")
    for origin, yaml in entries:
        out.line((f"  # {origin}", "dim"))
        for row in yaml.removesuffix("\n").split("\n"):
            out.line(row)


def _proposals(out: Printer, proposals: Sequence[Proposal]) -> None:
    if proposals:
        out.heading("Proposed house rules")
    for proposal in proposals:
        out.line("  ", (proposal.id, "cyan"), f"  {', '.join(proposal.paths) or 'all files'}")
        out.prose(proposal.verdict, indent=4, style="bold")
        out.line(f"    Asked for in {count(len(proposal.comments), 'comment')}")
        for each in proposal.comments[:_MAX_ROWS]:
            out.prose(f'{each.login}: "{each.body[:300]}"', indent=6)
            out.line((f"        {each.url}", "dim"))
        out.gap()


def _rated(precision: Precision) -> int:
    return precision.accepted + precision.dismissed


def _fraction(precision: Precision) -> str:
    return f"{precision.accepted:,} of {_rated(precision):,}"


def _interval(precision: Precision) -> str:
    return f"{precision.low:.0%} to {precision.high:.0%}"
