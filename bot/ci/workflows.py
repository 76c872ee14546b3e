"""Reads the trusted files that describe CI, within limits, and lists the jobs that a pull request may start."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Annotated, Any, TypeVar

from pydantic import AliasPath, BaseModel, BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot, decode
from bot.domain.gitignore import matches

MAX_FILE_BYTES = 200_000
MAX_WORKFLOWS = 100
MAX_VALUES = 50_000
MAX_DEPTH = 40
MAX_SECONDS = 5
"""Of this thread's processor time, so that a busy machine reaches the same answer as an idle one."""

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
# An empty key reads as "", and a mapping that is computed during the run as its expression.
_MAPPING = BeforeValidator(lambda value: value if isinstance(value, dict) else {})
_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_EVENTS = BeforeValidator(
    lambda on: {on: {}} if isinstance(on, str) else dict.fromkeys(map(str, on), "") if isinstance(on, list) else on
)

_Strings = Annotated[dict[str, str], _MAPPING]
_Filters = dict[str, Annotated[list[str], _LIST]]
_Item = TypeVar("_Item")


class WorkflowStep(BaseModel):
    run: str = ""
    uses: str = ""
    inputs: _Strings = Field({}, alias="with")
    env: _Strings = {}
    shell: str = ""
    folder: str = Field("", alias="working-directory")
    condition: str = Field("", alias="if")
    continue_on_error: str = Field("false", alias="continue-on-error")
    parallel: list["WorkflowStep"] = []


class WorkflowJob(BaseModel):
    name: str = ""
    uses: str = ""
    steps: list[WorkflowStep] = []
    needs: Annotated[list[str], _LIST] = []
    env: _Strings = {}
    runs_on: Any = Field("", alias="runs-on")
    defaults: _Strings = Field({}, validation_alias=AliasPath("defaults", "run"))
    matrix: Any = Field(None, validation_alias=AliasPath("strategy", "matrix"))
    condition: str = Field("", alias="if")
    continue_on_error: str = Field("false", alias="continue-on-error")


class _Workflow(BaseModel):
    on: Annotated[dict[str, Any], _EVENTS]
    pull_request: Annotated[_Filters, _MAPPING] = Field({}, validation_alias=AliasPath("on", "pull_request"))
    push: Annotated[_Filters, _MAPPING] = Field({}, validation_alias=AliasPath("on", "push"))
    env: _Strings = {}
    defaults: _Strings = Field({}, validation_alias=AliasPath("defaults", "run"))
    jobs: dict[str, WorkflowJob]


@dataclass(frozen=True)
class CandidateJob:
    """A job that may run on the head, with what it inherits from its workflow."""

    workflow: str
    job: WorkflowJob
    certain: bool
    """Whether it runs on every push to this pull request. Of any other, only a result shows that it ran."""


class CiFiles:
    """The trusted branch's files, read on demand, and the deadline for working out the boundary from them."""

    def __init__(self, trusted: Snapshot, change: Change) -> None:
        self.paths = trusted.entries
        self.edited = change.touched
        """CI runs the change's version of these, so the trusted one no longer says what runs."""
        self._trusted = trusted
        self._texts: dict[str, str] = {}
        self._deadline = time.thread_time() + MAX_SECONDS

    def text(self, path: str) -> str:
        """Returns the file's text, which is empty if it is missing or too large."""
        return self.texts([path])[path]

    def texts(self, paths: list[str]) -> dict[str, str]:
        self._texts |= read_small(self._trusted, (path for path in paths if path not in self._texts))
        return {path: self._texts.get(path, "") for path in paths}

    def listing(self, folder: str) -> set[str]:
        """Returns the names in a folder, with those that the change adds. The root is `.`."""
        return self._listings.get(folder, set())

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        listings: dict[str, set[str]] = defaultdict(set)
        for path in (*self.paths, *self.edited):
            while path:
                path, _, name = path.rpartition("/")
                listings[path or "."].add(name)
        return listings

    def until_deadline(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """Yields `items` until the time for working out the boundary is spent."""
        return takewhile(lambda _: time.thread_time() < self._deadline, items)


def candidate_jobs(files: CiFiles, base_branch: str) -> Iterator[CandidateJob]:
    """Yields the jobs of each workflow that may run on a pull request into `base_branch`."""
    paths = sorted(filter(_WORKFLOW.fullmatch, files.paths))[:MAX_WORKFLOWS]
    for path, text in files.until_deadline(files.texts(paths).items()):
        if not (workflow := _parse_workflow(text)):
            continue
        on_pull = "pull_request" in workflow.on and _passes_filters(files, workflow.pull_request, base_branch)
        # The head's branch is not known here, so a push counts only where any branch would.
        only_tags = "tags" in workflow.push and "branches" not in workflow.push
        on_push = "push" in workflow.on and not only_tags and _passes_filters(files, workflow.push, "any/branch")
        if not (on_pull or on_push):
            continue
        every_push = on_pull and "synchronize" in workflow.pull_request.get("types", ["synchronize"])
        for job_id, job in files.until_deadline(workflow.jobs.items()):
            inherited = {"env": workflow.env | job.env, "defaults": workflow.defaults | job.defaults}
            whole = job.model_copy(update=inherited | {"name": job.name or job_id})
            yield CandidateJob(path, whole, every_push and _is_unconditional(job_id, workflow.jobs))


def read_small(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, str]:
    """Returns the text of those of `paths` that exist and are within `MAX_FILE_BYTES`."""
    small = [path for path in paths if (entry := snapshot.entries.get(path)) and entry.size <= MAX_FILE_BYTES]
    contents = snapshot.read_many(small) if small else {}
    return {path: decode(content).replace("\r\n", "\n") for path, content in contents.items()}


def _parse_workflow(text: str) -> _Workflow | None:
    """Reads a workflow, or gives None for one that GitHub would not run either, or that is past a limit."""
    if not re.search(r"\b(?:pull_request|push)\b", text):  # YAML is slow to parse
        return None
    reader = YAML(typ="base", pure=True)
    reader.max_depth = MAX_DEPTH
    reader.composer.warn_double_anchors = False
    try:
        document = reader.load(text)
        too_large = any(islice(_values(document), MAX_VALUES, None))
        return None if too_large else _Workflow.model_validate(document)
    # ruamel asserts, rather than raises, on a `%YAML` version that it does not know.
    except (YAMLError, ValueError, TypeError, RecursionError, OverflowError, AssertionError):
        return None


def _values(node: object) -> Iterator[bool]:
    """Yields once for each value, and again for each use of an alias, since aliases can multiply."""
    yield True
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _values(child)


def _passes_filters(files: CiFiles, filters: _Filters, branch: str) -> bool:
    """Whether the branch, and at least one edited path, pass an event's filters."""

    def passes(kind: str, names: Iterable[str]) -> bool:
        wanted, ignored = _as_gitignore(filters.get(kind, ["**"])), _as_gitignore(filters.get(f"{kind}-ignore", []))
        return any(matches(wanted, name) and not matches(ignored, name) for name in files.until_deadline(names))

    try:
        return passes("branches", [branch]) and passes("paths", files.edited)
    except ValueError:
        return False


def _as_gitignore(globs: list[str]) -> list[str]:
    """Turns a workflow's filters into gitignore patterns, in which `**.py` would not cross folders."""
    return [re.sub(r"^!?", r"\g<0>/", re.sub(r"\*\*(?=[^/])", "**/*", glob), count=1) for glob in globs]


def _is_unconditional(job_id: str, jobs: dict[str, WorkflowJob]) -> bool:
    """Whether neither the job nor any that it needs has an `if`."""
    needed = [job_id]
    for name in needed:
        if name not in jobs or jobs[name].condition:
            return False
        needed += set(jobs[name].needs).difference(needed)
    return True
