"""Check runs and commit statuses."""

from tests.support.github.api.routing import Refusal, invalid, one
from tests.support.github.records import APP_SLUG, Check, app_json
from tests.support.server import json_response

STATUSES = ("queued", "in_progress", "completed")
CONCLUSIONS = ("action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out")
ANNOTATION_FIELDS = {"path", "start_line", "end_line", "annotation_level", "message"}
MAX_OUTPUT_BYTES = 65_535
MAX_ANNOTATIONS = 50


def on_commit(call, sha):
    _require_commit(call, sha)
    runs = [run for run in call.repo.checks if run.head_sha == sha]
    if call.query.get("filter") != "all":
        runs = list({(run.app, run.name): run for run in runs}.values())
    return call.page([run for run in reversed(runs) if _is_asked_for(run, call.query)], under="check_runs")


def combined_status(call, sha):
    _require_commit(call, sha)
    statuses = list(call.repo.statuses.get(sha, {}).values())
    states = {status["state"] for status in statuses}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return call.page(statuses, dict, under="statuses", state=state, sha=sha)


def get(call, check_id):
    return one(call.repo.checks, check_id).json()


def annotations(call, check_id):
    return call.page(one(call.repo.checks, check_id).annotations, dict)


def create(call):
    if not call.json.get("name"):
        raise invalid("name is required")
    _require_commit(call, call.json.get("head_sha"))
    check = Check(call.repo, call.json["name"], call.json["head_sha"])
    _apply(call.json, check)
    call.repo.checks.append(check)
    _announce(check, "created")
    return json_response(201, check.json())


def update(call, check_id):
    check = one(call.repo.checks, check_id)
    if check.app != APP_SLUG:
        raise Refusal(403, "This check run belongs to another App")
    _apply(call.json, check)
    if check.status == "completed":
        _announce(check, "completed")
    return check.json()


def _apply(asked, check):
    status = "completed" if "conclusion" in asked else asked.get("status", check.status)
    conclusion = asked.get("conclusion", check.conclusion)
    if nulls := [key for key, value in asked.items() if value is None]:
        raise invalid(f"{nulls[0]} cannot be null")
    if status not in STATUSES or (status == "completed" and conclusion not in CONCLUSIONS):
        raise invalid(f"A check run cannot be {status} with the conclusion {conclusion}")
    if check.status == "completed" and status != "completed":
        raise invalid("A completed check run cannot be reopened")
    output = _valid_output(asked["output"]) if "output" in asked else {}
    changes = {key: asked[key] for key in ("name", "external_id", "details_url") if key in asked}
    changes |= {key: output[key] for key in ("title", "summary", "text") if key in output}
    changes |= {"annotations": check.annotations + output.get("annotations", []), "revision": check.revision + 1}
    vars(check).update(changes, status=status, conclusion=conclusion)  # at once, since a test may be watching


def _valid_output(output):
    if not output.get("title") or "summary" not in output or None in output.values():
        raise invalid("The output needs a title and a summary, and takes no null")
    for part in ("summary", "text"):
        if len(output.get(part, "").encode()) > MAX_OUTPUT_BYTES:
            raise invalid(f"The {part} exceeds {MAX_OUTPUT_BYTES} bytes")
    notes = output.get("annotations", [])
    if len(notes) > MAX_ANNOTATIONS:
        raise invalid(f"No more than {MAX_ANNOTATIONS} annotations are allowed in one request")
    if any(ANNOTATION_FIELDS - note.keys() for note in notes):
        raise invalid(f"An annotation needs {', '.join(sorted(ANNOTATION_FIELDS))}")
    return output


def _is_asked_for(run, query):
    facts = {"check_name": run.name, "status": run.status, "app_id": str(app_json(run.app)["id"])}
    return all(query.get(key, value) == value for key, value in facts.items())


def _require_commit(call, sha):
    # A commit that was pushed over can no longer be fetched, but the API still knows it.
    if not any(sha in pull.heads for pull in call.repo.pulls) and not call.repo.git.has_commit(sha):
        raise Refusal(422, f"No commit found for SHA: {sha}")


def _announce(check, action):
    check.repo.emit("check_run", action, f"{check.app}[bot]", check_run=check.json())
