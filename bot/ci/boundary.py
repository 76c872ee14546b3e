"""Works out what CI runs on a change and what that covers. A wrong "covered" hides a finding, so doubt never counts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot
from bot.ci.checks import MatchedCheck, expected_checks, plain_commands, reported_checks, transcript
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
    files = CiFiles(trusted, change)
    jobs = list(candidate_jobs(files, base_branch)) if results is None or results else []
    checks = expected_checks(jobs) if results is None else list(reported_checks(jobs, results, files))
    checks = [check for check in checks if check.state is not CheckState.SKIPPED]
    checks.sort(key=lambda check: check.state is not CheckState.FAILED)
    covers = (
        _detected_covers(checks, change, reviewed, files) if override is None else _declared_covers(override, reviewed)
    )
    return CiBoundary(
        covers=tuple(cover for cover in covers if cover.files),
        failures=tuple(result for result in results or () if result.state is CheckState.FAILED),
        checks=tuple(_describe_checks(checks[:MAX_CHECKS], files)),
    )


def _declared_covers(override: Mapping[Concern, Sequence[str]], reviewed: Sequence[str]) -> Iterator[CoveringTool]:
    for concern, patterns in override.items():
        paths = tuple(sorted(path for path in reviewed if matches(patterns, path)))
        yield CoveringTool(concern=concern, tool=OVERRIDE, check=OVERRIDE, state=CheckState.EXPECTED, files=paths)


def _detected_covers(
    checks: Sequence[MatchedCheck], change: Change, reviewed: Sequence[str], files: CiFiles
) -> Iterator[CoveringTool]:
    """Lists a file once for each concern, under the first tool that covers it."""
    calls = [
        (check, tool, arguments, command)
        for check in checks
        if len(check.jobs) == 1 and check.jobs[0].workflow not in files.edited
        for command in plain_commands(check.jobs[0].job, files)
        for tool, arguments in tools_in(command.text)
    ]
    eligible = _without_suppressions(change, reviewed[:MAX_FILES]) if calls else []
    covered: dict[Concern, set[str]] = defaultdict(set)
    listed: dict[tuple[Concern, str, str, CheckState], set[str]] = defaultdict(set)
    for check, tool, arguments, command in files.until_deadline(calls):
        paths = set(reached_files(tool, arguments, command, eligible, files))
        for concern in tool.concerns:
            listed[concern, tool.name, check.name, check.state] |= paths - covered[concern]
            covered[concern] |= paths
    for (concern, tool_name, check_name, state), paths in listed.items():
        yield CoveringTool(concern=concern, tool=tool_name, check=check_name, state=state, files=tuple(sorted(paths)))


def _without_suppressions(change: Change, paths: Sequence[str]) -> list[str]:
    """Leaves out the files that opt out of a check, and those to which the change adds a suppression comment."""
    return [
        path
        for path, text in read_small(change.head, paths).items()
        if not FILE_SUPPRESSION.search(text)
        and not any(LINE_SUPPRESSION.search(line.text) for line in change.by_path[path].added)
    ]


def _describe_checks(checks: Sequence[MatchedCheck], files: CiFiles) -> Iterator[CiCheck]:
    """Describes each check. Short ones are shown whole, and the long ones share the characters that are left."""
    texts = ["\n".join(islice(_commands(check, files), 100)) for check in checks]
    limit = MAX_CHECK_CHARACTERS
    while sum(min(len(text), limit) for text in texts) > MAX_CHARACTERS:
        limit -= 10
    for check, text in zip(checks, texts, strict=True):
        shown = text if len(text) <= limit else f"{text[:limit]} […]"
        yield CiCheck(name=check.name, state=check.state, commands=well_formed(shown))


def _commands(check: MatchedCheck, files: CiFiles) -> Iterator[str]:
    for each in check.jobs:
        if len(check.jobs) > 1:
            yield f"# one of {len(check.jobs)} jobs of this name:"
        if each.workflow in files.edited:
            yield f"# the change edits {each.workflow}"
        else:
            yield from transcript(each.job, files)
