"""Keeneye's own check run."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.problem import PolicyProblem
from bot.github.client import Json
from bot.github.repository import RepositoryApi
from bot.lifecycle.verdict import Conclusion

NAME = "Keeneye"
MERGE_GROUP = "merge-group"  # its external id; on a pull request, that is the number and the round
MOST_ANNOTATIONS = 50


@dataclass(frozen=True)
class Outcome:
    conclusion: Conclusion
    title: str
    summary: str
    text: str = ""

    @property
    def fields(self) -> Json:
        output = {"title": self.title, "summary": self.summary, "text": self.text}
        return {"status": "completed", "conclusion": self.conclusion, "output": output}


async def open_check(
    api: RepositoryApi, head: str, external_id: str, outcome: Outcome | None = None, *, details_url: str | None = None
) -> int:
    body = {"name": NAME, "head_sha": head, "external_id": external_id, "status": "in_progress"}
    if details_url:
        body["details_url"] = details_url
    created = await api.client.write("POST", f"{api.path}/check-runs", body | (outcome.fields if outcome else {}))
    return int(created["id"])


async def find_check(api: RepositoryApi, head: str, external_id: str, newer_than: int = 0) -> int | None:
    """For a check that may have been created by a request that was never answered."""
    runs = api.client.pages(f"{api.path}/commits/{head}/check-runs", "check_runs", check_name=NAME, filter="all")
    ours = [int(run["id"]) async for run in runs if run.get("external_id") == external_id]
    return min((each for each in ours if each > newer_than), default=None)


async def complete_check(
    api: RepositoryApi, check_run_id: int, outcome: Outcome, problems: Sequence[PolicyProblem] = ()
) -> None:
    path, body = f"{api.path}/check-runs/{check_run_id}", outcome.fields
    if problems and not await api.client.get(f"{path}/annotations", per_page=1):  # GitHub appends them
        body["output"]["annotations"] = [_annotation(problem) for problem in problems[:MOST_ANNOTATIONS]]
    await api.client.write("PATCH", path, body)


def _annotation(problem: PolicyProblem) -> Json:
    place = {"path": problem.file, "start_line": problem.line, "end_line": problem.line}
    return place | {"annotation_level": "failure", "message": f"{problem.cause} {problem.fix}"[:2000]}
