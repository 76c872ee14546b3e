"""Works out which job each check on the head came from, and what that job runs.

GitHub gives only a check's name, and names are not unique. A job's steps become text for the model, and a list of the
commands that plainly decide its result.
"""

import glob
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bot.ci.workflows import CandidateJob, CiFiles, WorkflowJob, WorkflowStep
from bot.domain.ci import CheckResult, CheckState
from bot.domain.text import well_formed

MAX_LINE_CHARACTERS = 1_000


_ACTIONS_APP = "github-actions"

_EXPRESSION = re.compile(r"\$\{\{[^{}]*\}\}")
_WORST_FIRST = (CheckState.FAILED, CheckState.RUNNING, CheckState.SKIPPED, CheckState.PASSED)

_ACTIONS = {"golangci/golangci-lint-action": "golangci-lint run {args}", "astral-sh/ruff-action": "ruff {args} {src}"}
_SETUP_ACTION = re.compile(r"checkout|setup|cache|artifact|install|toolchain|login")
_SETUP_COMMAND = re.compile(
    r"(?:echo|printf|set -\w+|sudo|apt-get|rustup|curl|mkdir|chmod|rm|Add-Content|npm ci|uv sync|\S+ --?version"
    r"|(?:\S+ ){1,3}install|\S*/[\w-]*(?:install|setup|environment|clean)[\w.-]*)(?: |$)"
)
_CONTROL_FLOW = re.compile(r"^(?:if|for|while|until|case|exit|trap|pushd|function|set \+\w+)\b|\bcd |<<|[{(]$")
_NOT_PLAIN = re.compile(r"[|;&$`(){}<>\\]")
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)( .*)?")
_SHELL_SCRIPT = re.compile(r"(?:(?:ba)?sh )?([\w./-]+)(?: .*)?")
_MATRIX_VALUE = re.compile(r"\$\{\{ *matrix\.([\w-]+) *\}\}")


@dataclass(frozen=True)
class MatchedCheck:
    """A check on the head. The legs of a matrix are one check, in the worst of their states."""

    name: str
    state: CheckState
    jobs: tuple[CandidateJob, ...] = ()
    """Those that it may have come from: none for a check from outside Actions, and several if they share a name."""


@dataclass(frozen=True)
class ShellCommand:
    text: str
    folder: str
    env: str
    """The variables that the workflow sets, since some turn warnings into errors."""


@dataclass(frozen=True)
class _CalledScript:
    """The text that a command leads to in another file."""

    path: str
    lines: list[str]
    plain: bool


def expected_checks(jobs: Sequence[CandidateJob]) -> list[MatchedCheck]:
    """Returns a check for each job that is certain to run, for when no results can be seen."""
    return [MatchedCheck(_title(each.job), CheckState.EXPECTED, (each,)) for each in jobs if each.certain]


def reported_checks(
    jobs: Sequence[CandidateJob], results: Sequence[CheckResult], files: CiFiles
) -> Iterator[MatchedCheck]:
    """Matches each result to the jobs that it may have come from, and joins the legs of a matrix."""
    by_jobs: dict[tuple[int, ...], list[CheckResult]] = defaultdict(list)
    for result in results:
        if indexes := _matching_jobs(result, jobs, files):
            by_jobs[indexes].append(result)
        else:
            yield MatchedCheck(result.name, result.state)
    for indexes, legs in by_jobs.items():
        name = legs[0].name if len(legs) == 1 else _title(jobs[indexes[0]].job)
        state = min((leg.state for leg in legs), key=_WORST_FIRST.index)
        yield MatchedCheck(name, state, tuple(jobs[index] for index in indexes))


def plain_commands(job: WorkflowJob, files: CiFiles) -> Iterator[ShellCommand]:
    """Yields the commands that surely run and can fail the job, through one Make target or package script at most."""
    for step in _steps(job, files):
        shell = step.shell or ("pwsh" if "windows" in str(job.runs_on) else "bash")
        if step.condition or _may_fail(job, step) or shell not in ("bash", "sh"):
            continue
        env = " ".join(f"{name}={value}" for name, value in (job.env | step.env).items())
        for command in files.until_deadline(
            _simple_commands(_script_lines(step.run), ShellCommand("", step.folder, env))
        ):
            script = _called_script(command.text, command.folder, files)
            if script is None:
                yield command
            elif script.plain and script.path not in files.edited:
                yield from (inner for line in script.lines for inner in _simple_commands([line], command))


def transcript(job: WorkflowJob, files: CiFiles) -> Iterator[str]:
    """Yields the job's steps without their set-up, each followed by the script or recipe that it names."""
    if job.uses:
        yield f"uses: {job.uses}"
    for step in _steps(job, files):
        notes = [f"in {step.folder}"] * (step.folder != ".") + ["may fail"] * _may_fail(job, step)
        notes += [f"if {' '.join(step.condition.split())}"] * bool(step.condition)
        note = f"  # {', '.join(notes)}" if notes else ""
        if not step.run and not _SETUP_ACTION.search(step.uses):
            yield f"uses: {step.uses.partition('@')[0]}{note}"
        for line in files.until_deadline(_without_setup(_script_lines(step.run))):
            yield _MATRIX_VALUE.sub(lambda found: _matrix_choices(job, found), line) + note
            if not step.condition and (script := _called_script(line, step.folder, files)):
                inner = (
                    [f"# the change edits {script.path}"]
                    if script.path in files.edited
                    else _without_setup(script.lines)
                )
                yield from (f"    {line}" for line in inner)


def _matching_jobs(result: CheckResult, jobs: Sequence[CandidateJob], files: CiFiles) -> tuple[int, ...]:
    """Returns the indexes of the jobs whose names spell out the most of the result's."""
    if result.app != _ACTIONS_APP:
        return ()
    scores = [_name_match_score(each.job, result.name) for each in files.until_deadline(jobs)]
    best = max(scores, default=0)
    return tuple(index for index, score in enumerate(scores) if score == best > 0)


def _name_match_score(job: WorkflowJob, name: str) -> int:
    """Counts the letters and digits of a check's name that the job's name spells out, or 0 if it does not fit."""
    literals = _EXPRESSION.split(job.name[:200])
    pattern = "*".join(map(glob.escape, literals))
    patterns = [pattern, f"{pattern} (*"] if job.matrix else [pattern]
    fits = any(fnmatchcase(name, each + " / *" * bool(job.uses)) for each in patterns)
    return sum(map(str.isalnum, "".join(literals))) if fits else 0


def _title(job: WorkflowJob) -> str:
    return well_formed(_EXPRESSION.sub("…", job.name[:200]))


def _steps(job: WorkflowJob, files: CiFiles) -> Iterator[WorkflowStep]:
    """Yields the job's steps with its defaults applied, and well-known actions as the commands that they run."""
    for step in files.until_deadline(inner for outer in job.steps for inner in outer.parallel or [outer]):
        if template := _ACTIONS.get(step.uses.partition("@")[0]):
            inputs = {"args": "check" if "ruff" in template else "", "src": ""} | step.inputs
            run, shell, folder = template.format_map(inputs), "bash", inputs.get("working-directory", "")
        else:
            run, shell = step.run, step.shell or job.defaults.get("shell", "")
            folder = step.folder or job.defaults.get("working-directory", "")
        yield step.model_copy(update={"run": run, "shell": shell, "folder": posixpath.normpath(folder)})


def _may_fail(job: WorkflowJob, step: WorkflowStep) -> bool:
    return {job.continue_on_error, step.continue_on_error} != {"false"}


def _matrix_choices(job: WorkflowJob, found: re.Match[str]) -> str:
    values = job.matrix.get(found[1]) if isinstance(job.matrix, dict) else None
    return "{" + ",".join(map(str, values))[:200] + "}" if isinstance(values, list) else found[0]


def _script_lines(script: str) -> list[str]:
    lines = (" ".join(line.split()) for line in script.replace("\\\n", " ").split("\n"))
    # The brackets keep a line that was cut from passing for plain.
    cut = (line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]} (…)" for line in lines)
    return [line for line in cut if line and not line.startswith("#")]


def _without_setup(lines: list[str]) -> list[str]:
    return [line for line in lines if not all(_SETUP_COMMAND.match(part.strip()) for part in line.split("&&"))]


def _simple_commands(lines: list[str], start: ShellCommand) -> Iterator[ShellCommand]:
    """Yields the simple commands of a script that runs under `set -e`, up to its first control flow."""
    folder, continued = start.folder, False
    for number, line in enumerate(lines, 1):
        parts = [part.strip() for part in line.split("&&")]
        plain = not continued and not any(map(_NOT_PLAIN.search, parts))
        continued = line.endswith(("|", "&&"))
        for position, part in enumerate(parts, 1):
            if plain and part.startswith("cd "):
                folder = posixpath.normpath(posixpath.join(folder, part.removeprefix("cd ")))
            elif _CONTROL_FLOW.search(part):
                return
            # `set -e` ignores a failure before `&&`, which therefore counts only on the last line.
            elif plain and (position == len(parts) or number == len(lines)):
                yield replace(start, text=part, folder=folder)


def _called_script(line: str, folder: str, files: CiFiles) -> _CalledScript | None:
    """Returns the Make recipes, package script or shell script that a command runs, if it runs one."""

    def path(name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, name))

    if line.startswith("make "):
        return _recipes(line.split()[1:], path("Makefile"), files)
    if named := _PACKAGE_SCRIPT.fullmatch(line):
        script = _package_script(files.text(path("package.json")), named[1])
        return _CalledScript(path("package.json"), _script_lines(script), plain=not named[2]) if script else None
    if (named := _SHELL_SCRIPT.fullmatch(line)) and re.match(r"#!.*sh\b", script := files.text(path(named[1]))):
        return _CalledScript(path(named[1]), _script_lines(script), plain=False)
    return None


def _package_script(manifest: str, name: str) -> str:
    try:
        return str(json.loads(manifest)["scripts"][name])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _recipes(arguments: list[str], path: str, files: CiFiles) -> _CalledScript | None:
    """Returns the recipes of the targets themselves. Their prerequisites are not followed."""
    if any(argument.startswith("-") for argument in arguments):
        return None
    makefile = files.text(path).replace("\\\n", " ")
    plain, lines = not re.search(r"^\.(?:IGNORE|ONESHELL)\b", makefile, re.MULTILINE), []
    for target in arguments:
        rules = list(re.finditer(rf"^{re.escape(target)} *:(?!=).*((?:\n\t.*)*)", makefile, re.MULTILINE))
        if len(rules) == 1:
            before = makefile[: rules[0].start()]
            plain &= len(re.findall(r"(?m)^ *ifn?(?:eq|def)\b", before)) == len(re.findall(r"(?m)^ *endif\b", before))
            lines += [line.removeprefix("@") for line in _script_lines(rules[0][1])]
    return _CalledScript(path, lines, plain)
