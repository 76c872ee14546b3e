"""Reading what CI has reported for a commit."""

import asyncio
import logging

from bot.domain.ci import Annotation, CheckResult, CheckState
from bot.github.checks import NAME
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.repository import RepositoryApi

log = logging.getLogger(__name__)

MAX_ANNOTATED_CHECKS = 5
MAX_ANNOTATIONS = 30
_STATES = {
    None: CheckState.RUNNING,
    "pending": CheckState.RUNNING,
    "success": CheckState.PASSED,
    "failure": CheckState.FAILED,
    "error": CheckState.FAILED,
}


async def ci_results(api: RepositoryApi, head: str) -> list[CheckResult]:
    """What cannot be read is unknown, and so counts as not covered."""
    commit = f"{api.path}/commits/{head}"
    runs, statuses = await asyncio.gather(
        _listed(api, f"{commit}/check-runs", "check_runs"), _listed(api, f"{commit}/status", "statuses")
    )
    runs = [run for run in runs if run["name"] != NAME]
    annotated = [run for run in runs if run["conclusion"] == "failure" and _output(run).get("annotations_count")]
    notes = {run["id"]: await _annotations(api, run) for run in annotated[:MAX_ANNOTATED_CHECKS]}
    return [*(_from_run(run, notes.get(run["id"], ())) for run in runs), *map(_from_status, statuses)]


async def _listed(api: RepositoryApi, path: str, key: str) -> list[Json]:
    try:
        return [item async for item in api.optional.pages(path, key)]
    except RefusedError as error:
        log.warning("CI results were left out. %s", error)
        return []


async def _annotations(api: RepositoryApi, run: Json) -> tuple[Annotation, ...]:
    try:
        notes = await api.optional.get(f"{api.path}/check-runs/{run['id']}/annotations", per_page=MAX_ANNOTATIONS)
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
