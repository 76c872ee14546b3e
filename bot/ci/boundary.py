"""What CI runs on one change, and what it covers. A wrong "covered" hides a finding, so a doubt is not covered."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot
from bot.ci.checks import MatchedCheck, expected_runs, plain_commands, reported_runs, transcript
from bot.ci.tools import FILE_SUPPRESSION, LINE_SUPPRESSION, reached_files, tools_in
from bot.ci.workflows import CiFiles, candidate_jobs, read_small
from bot.domain.ci import CheckResult, CheckState, CiBoundary, CiCheck, Concern, CoveringTool
from bot.domain.gitignore import matches
from bot.domain.text import well_formed

MAX_FILES = 1_000
MAX_CHECKS = 40
MAX_CHECK_CHARACTERS = 1_500
MAX_CHARACTERS = 6_000

OVERRIDE = "ci.covers"


def derive_boundary(
    trusted: Snapshot,
    change: Change,
    reviewed: Sequence[str],
    results: Sequence[CheckResult] | None,
    base_branch: str,
    override: Mapping[Concern, Sequence[str]] | None,
) -> CiBoundary:
    """Works out the boundary from the default branch's files. `results` is None where none can be seen."""
    repo = CiFiles(trusted, change)
    jobs = list(candidate_jobs(repo, base_branch)) if results is None or results else []
    runs = expected_runs(jobs) if results is None else list(reported_runs(jobs, results, repo))
    runs = [run for run in runs if run.state is not CheckState.SKIPPED]
    runs.sort(key=lambda run: run.state is not CheckState.FAILED)
    covers = _detected(runs, change, reviewed, repo) if override is None else _declared(override, reviewed)
    return CiBoundary(
        covers=tuple(cover for cover in covers if cover.files),
        failures=tuple(result for result in results or () if result.state is CheckState.FAILED),
        checks=tuple(_described(runs[:MAX_CHECKS], repo)),
    )


def _declared(override: Mapping[Concern, Sequence[str]], reviewed: Sequence[str]) -> Iterator[CoveringTool]:
    for concern, patterns in override.items():
        files = tuple(sorted(path for path in reviewed if matches(patterns, path)))
        yield CoveringTool(concern=concern, tool=OVERRIDE, check=OVERRIDE, state=CheckState.EXPECTED, files=files)


def _detected(
    runs: Sequence[MatchedCheck], change: Change, reviewed: Sequence[str], repo: CiFiles
) -> Iterator[CoveringTool]:
    """Lists a file once for each concern, under the first tool that covers it."""
    calls = [
        (run, tool, arguments, command)
        for run in runs
        if len(run.jobs) == 1 and run.jobs[0].workflow not in repo.edited
        for command in plain_commands(run.jobs[0].job, repo)
        for tool, arguments in tools_in(command.text)
    ]
    files = _without_suppressions(change, reviewed[:MAX_FILES]) if calls else []
    covered: dict[Concern, set[str]] = defaultdict(set)
    listed: dict[tuple[Concern, str, str, CheckState], set[str]] = defaultdict(set)
    for run, tool, arguments, command in repo.until_deadline(calls):
        paths = set(reached_files(tool, arguments, command, files, repo))
        for concern in tool.concerns:
            listed[concern, tool.name, run.name, run.state] |= paths - covered[concern]
            covered[concern] |= paths
    for (concern, name, check, state), paths in listed.items():
        yield CoveringTool(concern=concern, tool=name, check=check, state=state, files=tuple(sorted(paths)))


def _without_suppressions(change: Change, paths: Sequence[str]) -> list[str]:
    """Leaves out the files that opt out of a check, and those to which the change adds a suppression comment."""
    return [
        path
        for path, text in read_small(change.head, paths).items()
        if not FILE_SUPPRESSION.search(text)
        and not any(LINE_SUPPRESSION.search(line.text) for line in change.by_path[path].added)
    ]


def _described(runs: Sequence[MatchedCheck], repo: CiFiles) -> Iterator[CiCheck]:
    """Describes each run. Short ones are shown whole, and the long ones share the characters that are left."""
    texts = ["\n".join(islice(_commands(run, repo), 100)) for run in runs]
    limit = MAX_CHECK_CHARACTERS
    while sum(min(len(text), limit) for text in texts) > MAX_CHARACTERS:
        limit -= 10
    for run, text in zip(runs, texts, strict=True):
        shown = text if len(text) <= limit else f"{text[:limit]} […]"
        yield CiCheck(name=run.name, state=run.state, commands=well_formed(shown))


def _commands(run: MatchedCheck, repo: CiFiles) -> Iterator[str]:
    for each in run.jobs:
        if len(run.jobs) > 1:
            yield f"# one of {len(run.jobs)} jobs of this name:"
        if each.workflow in repo.edited:
            yield f"# the change edits {each.workflow}"
        else:
            yield from transcript(each.job, repo)
