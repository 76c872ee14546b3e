"""Posts findings as one review, with each comment anchored on the diff, and finds that review again.

One bad anchor would make GitHub refuse the whole review.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from bot.changes.change import Change, DiffLine, FileChange, Hunk
from bot.domain.finding import Finding, Side
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.markers import name_in, records_in
from bot.github.messages.finding import comment
from bot.github.messages.formatting import Links
from bot.github.messages.review import review_body
from bot.github.repository import RepositoryApi
from bot.lifecycle.tracking import FindingRecord, PostedLocation, TrackedFinding

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Anchor:
    path: str
    side: Side
    first: int
    last: int

    def holds_all_of(self, finding: Finding) -> bool:
        return (self.first, self.last) == (finding.line, finding.last_line)

    @property
    def fields(self) -> Json:
        side = "RIGHT" if self.side is Side.HEAD else "LEFT"
        start = {"start_line": self.first, "start_side": side} if self.first < self.last else {}
        return {"path": self.path, "line": self.last, "side": side} | start


@dataclass(frozen=True)
class ReviewsApi:
    api: RepositoryApi
    number: int

    @property
    def _path(self) -> str:
        return f"{self.api.path}/pulls/{self.number}"

    async def post(
        self,
        post_id: str,
        brief: str,
        findings: Sequence[TrackedFinding],
        folded: Sequence[Finding],
        change: Change,
        links: Links,
        max_comments: int,
    ) -> Json:
        """Posts the findings as one review. What has no place on the diff, or is past `max_comments`, goes in its body.

        If GitHub refuses the anchors, it tries those of GitHub's own diff, and then none.
        """

        async def attempt(anchors: Mapping[str, Anchor | None]) -> Json:
            inline = [(tracked, spot) for tracked in findings if (spot := anchors.get(tracked.finding.id))][
                :max_comments
            ]
            overflow = [tracked for tracked in findings if all(tracked is not placed for placed, _ in inline)]
            body = {
                "commit_id": links.head,
                "event": "COMMENT",
                "body": review_body(post_id, brief, findings, overflow, folded, links),
                "comments": [
                    spot.fields | {"body": comment(tracked, links, one_click=spot.holds_all_of(tracked.finding))}
                    for tracked, spot in inline
                ],
            }
            review: Json = await self.api.client.write("POST", f"{self._path}/reviews", body, content=True)
            return review

        to_anchor = [tracked.finding for tracked in findings]
        anchors = {finding.id: anchor(finding, change.by_path.get(finding.file)) for finding in to_anchor}
        uncertain = {file.path for file in change.files if file.differs_from_git}
        if elsewhere := [finding for finding in to_anchor if finding.file in uncertain]:
            anchors |= await self._anchors_by_github(elsewhere)
        for fallback in (self._anchors_by_github, _no_anchors):
            try:
                return await attempt(anchors)
            except RefusedError as error:
                if error.status != 422:
                    raise
                log.warning("%s", error)
                if "pending review" in str(error):
                    await self._delete_pending()
                anchors = await fallback(to_anchor)
        return await attempt(anchors)

    async def find(self, post_id: str, login: str) -> Json | None:
        """Returns our review with this marker, if it has arrived."""
        return next((it for it in await self._ours(login) if name_in(it["body"] or "", "review") == post_id), None)

    async def places(self, review: Json, findings: Sequence[Finding]) -> dict[str, PostedLocation]:
        """Returns where each finding was posted, by its id. GitHub returns a new review without its comments."""
        places = dict.fromkeys((finding.id for finding in findings), PostedLocation(review["html_url"]))
        async for posted in self.api.client.pages(f"{self._path}/reviews/{review['id']}/comments"):
            if name := name_in(posted["body"], "finding"):
                places[name] = _place_of(posted)
        return places

    async def records(self, login: str) -> dict[str, tuple[FindingRecord, PostedLocation]]:
        """Returns, by finding id, what our own reviews and comments say of it, and where."""
        if not (reviews := await self._ours(login)):
            return {}
        posts = [(review["body"] or "", PostedLocation(review["html_url"])) for review in reviews]
        comments = self.api.client.pages(f"{self._path}/comments")
        posts += [(it["body"], _place_of(it)) async for it in comments if _is_by(it, login)]
        found = {record.tracked.finding.id: (record, place) for body, place in posts for record in records_in(body)}
        async for note in self.api.client.pages(f"{self.api.path}/issues/{self.number}/comments"):
            for record in records_in(note["body"]) if _is_by(note, login) else ():
                earlier, place = found.get(record.tracked.finding.id, (record, PostedLocation(note["html_url"])))
                # A finding that has risen since its note was posted again, in a later review.
                found[record.tracked.finding.id] = max(record, earlier, key=lambda it: len(it.tracked.ratings)), place
        return found

    async def _ours(self, login: str) -> list[Json]:
        """Lists our submitted reviews. It goes by their author, since anyone can paste a marker."""
        reviews = self.api.client.pages(f"{self._path}/reviews")
        return [review async for review in reviews if _is_by(review, login) and review["state"] != "PENDING"]

    async def _anchors_by_github(self, findings: Sequence[Finding]) -> dict[str, Anchor | None]:
        """Anchors findings on GitHub's own hunks, which can differ from git's. A refusal does not name its comment."""
        wanted = {finding.file for finding in findings}
        files = self.api.client.pages(f"{self._path}/files")
        hunks = {
            file["filename"]: hunks_of(file.get("patch") or "") async for file in files if file["filename"] in wanted
        }
        return {finding.id: _anchor_in(finding, hunks.get(finding.file, ())) for finding in findings}

    async def _delete_pending(self) -> None:
        """Deletes our pending reviews. One is visible to its author alone, so any that we see is our own."""
        for review in [review async for review in self.api.client.pages(f"{self._path}/reviews")]:
            if review["state"] == "PENDING":
                await self.api.client.write("DELETE", f"{self._path}/reviews/{review['id']}")


def anchor(finding: Finding, file: FileChange | None) -> Anchor | None:
    return _anchor_in(finding, file.hunks) if file else None


def _anchor_in(finding: Finding, hunks: Iterable[Hunk]) -> Anchor | None:
    """Returns as much of the finding's lines as one hunk shows. The old side takes comments only on removed lines."""
    for hunk in hunks:
        numbers = (line.new if finding.side is Side.HEAD else line.removed and line.old for line in hunk.lines)
        if shown := [number for number in numbers if number and finding.line <= number <= finding.last_line]:
            return Anchor(finding.file, finding.side, shown[0], shown[-1])
    return None


def hunks_of(patch: str) -> list[Hunk]:
    """Parses the `patch` field of GitHub's own view of a file."""
    try:
        files = PatchSet(f"--- a/file\n+++ b/file\n{patch}\n")
    except UnidiffParseError:
        return []
    return [
        Hunk(tuple(DiffLine("", line.source_line_no, line.target_line_no) for line in hunk if line.line_type in "+- "))
        for file in files
        for hunk in file
    ]


def _is_by(post: Json, login: str) -> bool:
    return bool((post.get("user") or {}).get("login") == login)


def _place_of(comment: Json) -> PostedLocation:
    return PostedLocation(comment["html_url"], comment["id"], comment["node_id"])


async def _no_anchors(findings: Sequence[Finding]) -> dict[str, Anchor | None]:
    return {}
