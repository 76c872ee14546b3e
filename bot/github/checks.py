"""A commit's check runs: writes Keeneye's own, and reads what CI has reported."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.ci import Annotation, CheckResult, CheckState
from bot.domain.report import PolicyProblem
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.repository import RepositoryApi
from bot.lifecycle.conclusion import Conclusion

log = logging.getLogger(__name__)

CHECK_NAME = "Keeneye"
MERGE_GROUP = "merge-group"  # its external id; on a pull request, that is the number and the run
MAX_POSTED_ANNOTATIONS = 50

MAX_ANNOTATED_CHECKS = 5
MAX_READ_ANNOTATIONS = 30
_STATES = {
    None: CheckState.RUNNING,
    "pending": CheckState.RUNNING,
    "success": CheckState.PASSED,
    "failure": CheckState.FAILED,
    "error": CheckState.FAILED,
}


@dataclass(frozen=True)
class CheckOutcome:
    conclusion: Conclusion
    title: str
    summary: str
    text: str = ""

    @property
    def fields(self) -> Json:
        output = {"title": self.title, "summary": self.summary, "text": self.text}
        return {"status": "completed", "conclusion": self.conclusion, "output": output}


async def open_check(
    api: RepositoryApi,
    head: str,
    external_id: str,
    outcome: CheckOutcome | None = None,
    *,
    details_url: str | None = None,
) -> int:
    body = {"name": CHECK_NAME, "head_sha": head, "external_id": external_id, "status": "in_progress"}
    if details_url:
        body["details_url"] = details_url
    created = await api.client.write("POST", f"{api.path}/check-runs", body | (outcome.fields if outcome else {}))
    return int(created["id"])


async def find_check(api: RepositoryApi, head: str, external_id: str, newer_than: int = 0) -> int | None:
    """Returns the id of our check with this external id, which an unanswered request may have created."""
    runs = api.client.pages(f"{api.path}/commits/{head}/check-runs", "check_runs", check_name=CHECK_NAME, filter="all")
    ours = [int(run["id"]) async for run in runs if run.get("external_id") == external_id]
    return min((each for each in ours if each > newer_than), default=None)


async def complete_check(
    api: RepositoryApi, check_run_id: int, outcome: CheckOutcome, problems: Sequence[PolicyProblem] = ()
) -> None:
    path, body = f"{api.path}/check-runs/{check_run_id}", outcome.fields
    if problems and not await api.client.get(f"{path}/annotations", per_page=1):  # GitHub appends them
        body["output"]["annotations"] = [_problem_annotation(problem) for problem in problems[:MAX_POSTED_ANNOTATIONS]]
    await api.client.write("PATCH", path, body)


def _problem_annotation(problem: PolicyProblem) -> Json:
    place = {"path": problem.file, "start_line": problem.line, "end_line": problem.line}
    return place | {"annotation_level": "failure", "message": f"{problem.cause} {problem.fix}"[:2000]}


async def ci_results(api: RepositoryApi, head: str) -> list[CheckResult]:
    """Returns the check runs and statuses that CI has reported on the head.

    What cannot be read is left out, and so counts as not covered.
    """
    commit = f"{api.path}/commits/{head}"
    runs, statuses = await asyncio.gather(
        _list_or_empty(api, f"{commit}/check-runs", "check_runs"), _list_or_empty(api, f"{commit}/status", "statuses")
    )
    runs = [run for run in runs if run["name"] != CHECK_NAME]
    annotated = [run for run in runs if run["conclusion"] == "failure" and _output(run).get("annotations_count")]
    notes = {run["id"]: await _failure_annotations(api, run) for run in annotated[:MAX_ANNOTATED_CHECKS]}
    return [*(_from_run(run, notes.get(run["id"], ())) for run in runs), *map(_from_status, statuses)]


async def _list_or_empty(api: RepositoryApi, path: str, key: str) -> list[Json]:
    try:
        return [item async for item in api.optional.pages(path, key)]
    except RefusedError as error:
        log.warning("CI results were left out. %s", error)
        return []


async def _failure_annotations(api: RepositoryApi, run: Json) -> tuple[Annotation, ...]:
    try:
        notes = await api.optional.get(f"{api.path}/check-runs/{run['id']}/annotations", per_page=MAX_READ_ANNOTATIONS)
    except RefusedError:
        return ()
    return tuple(
        Annotation(file=note["path"], line=note.get("start_line") or 0, message=(note.get("message") or "")[:500])
        for note in notes
        if note.get("annotation_level") == "failure"  # a warning is not why the check failed
    )


def _from_run(run: Json, annotations: tuple[Annotation, ...]) -> CheckResult:
    waiting = run["status"] in ("waiting", "requested")  # for someone's approval, which may never come
    return CheckResult(
        name=run["name"],
        state=CheckState.SKIPPED if waiting else _STATES.get(run["conclusion"], CheckState.SKIPPED),
        app=(run.get("app") or {}).get("slug") or "",
        summary=(_output(run).get("summary") or "")[:1000],
        annotations=annotations,
    )


def _from_status(status: Json) -> CheckResult:
    state = _STATES.get(status["state"], CheckState.SKIPPED)
    return CheckResult(name=status["context"], state=state, summary=status.get("description") or "")


def _output(run: Json) -> Json:
    return run.get("output") or {}
