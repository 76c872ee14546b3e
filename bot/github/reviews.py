"""Posting findings as one review, and finding that review again."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.changes.change import Change
from bot.domain.finding import Finding
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.messages.finding import comment
from bot.github.messages.links import Links
from bot.github.messages.review import review_body
from bot.github.placement import Anchor, anchor, anchor_in, hunks_of
from bot.github.records import name_in, records_in
from bot.github.repository import RepositoryApi
from bot.lifecycle.recovery import Record
from bot.lifecycle.threads import Posted, Thread

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reviews:
    api: RepositoryApi
    number: int

    @property
    def _path(self) -> str:
        return f"{self.api.path}/pulls/{self.number}"

    async def post(
        self,
        post_id: str,
        brief: str,
        threads: Sequence[Thread],
        folded: Sequence[Finding],
        change: Change,
        links: Links,
        max_comments: int,
    ) -> Json:
        """What has no place on the diff, or is past `max_comments`, goes in the review's body."""
        findings = [thread.finding for thread in threads]

        async def attempt(anchors: Mapping[str, Anchor | None]) -> Json:
            inline = [(thread, spot) for thread in threads if (spot := anchors.get(thread.finding.id))][:max_comments]
            overflow = [thread for thread in threads if all(thread is not placed for placed, _ in inline)]
            body = {
                "commit_id": links.head,
                "event": "COMMENT",
                "body": review_body(post_id, brief, threads, overflow, folded, links),
                "comments": [
                    spot.fields | {"body": comment(thread, links, one_click=spot.holds_all_of(thread.finding))}
                    for thread, spot in inline
                ],
            }
            review: Json = await self.api.client.write("POST", f"{self._path}/reviews", body, content=True)
            return review

        anchors = {finding.id: anchor(finding, change.by_path.get(finding.file)) for finding in findings}
        uncertain = {file.path for file in change.files if file.differs_from_git}
        if elsewhere := [finding for finding in findings if finding.file in uncertain]:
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
                anchors = await fallback(findings)
        return await attempt(anchors)

    async def find(self, post_id: str, login: str) -> Json | None:
        """Our review with this marker."""
        return next((it for it in await self._ours(login) if name_in(it["body"] or "", "review") == post_id), None)

    async def places(self, review: Json, findings: Sequence[Finding]) -> dict[str, Posted]:
        """By finding id. GitHub returns a new review without its comments."""
        places = dict.fromkeys((finding.id for finding in findings), Posted(review["html_url"]))
        async for posted in self.api.client.pages(f"{self._path}/reviews/{review['id']}/comments"):
            if name := name_in(posted["body"], "finding"):
                places[name] = _place_of(posted)
        return places

    async def records(self, login: str) -> dict[str, tuple[Record, Posted]]:
        """By finding id, what our own reviews and comments say of it, and where."""
        if not (reviews := await self._ours(login)):
            return {}
        posts = [(review["body"] or "", Posted(review["html_url"])) for review in reviews]
        comments = self.api.client.pages(f"{self._path}/comments")
        posts += [(it["body"], _place_of(it)) async for it in comments if _is_by(it, login)]
        found = {record.tracked.finding.id: (record, place) for body, place in posts for record in records_in(body)}
        async for note in self.api.client.pages(f"{self.api.path}/issues/{self.number}/comments"):
            for record in records_in(note["body"]) if _is_by(note, login) else ():
                earlier, place = found.get(record.tracked.finding.id, (record, Posted(note["html_url"])))
                # A finding that has risen since its note was posted again, in a later review.
                found[record.tracked.finding.id] = max(record, earlier, key=lambda it: len(it.tracked.ratings)), place
        return found

    async def _ours(self, login: str) -> list[Json]:
        """Anyone can paste a marker, so its author must be us."""
        reviews = self.api.client.pages(f"{self._path}/reviews")
        return [review async for review in reviews if _is_by(review, login) and review["state"] != "PENDING"]

    async def _anchors_by_github(self, findings: Sequence[Finding]) -> dict[str, Anchor | None]:
        """GitHub's hunks can differ from git's, and it does not say which comment it refused."""
        wanted = {finding.file for finding in findings}
        files = self.api.client.pages(f"{self._path}/files")
        hunks = {
            file["filename"]: hunks_of(file.get("patch") or "") async for file in files if file["filename"] in wanted
        }
        return {finding.id: anchor_in(finding, hunks.get(finding.file, ())) for finding in findings}

    async def _delete_pending(self) -> None:
        """A pending review is visible to its author alone, so any that we see is our own."""
        for review in [review async for review in self.api.client.pages(f"{self._path}/reviews")]:
            if review["state"] == "PENDING":
                await self.api.client.write("DELETE", f"{self._path}/reviews/{review['id']}")


def _is_by(post: Json, login: str) -> bool:
    return bool((post.get("user") or {}).get("login") == login)


def _place_of(comment: Json) -> Posted:
    return Posted(comment["html_url"], comment["id"], comment["node_id"])


async def _no_anchors(findings: Sequence[Finding]) -> dict[str, Anchor | None]:
    return {}
