"""Comments on a pull request: in its conversation, and in the threads of a review."""

import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass

from bot.domain.finding import Side
from bot.domain.tasks import ThreadPlace
from bot.github.client import Json
from bot.github.errors import GitHubError, RefusedError
from bot.github.repository import RepositoryApi

log = logging.getLogger(__name__)

_THREADS = """query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor } nodes { id isResolved comments(first: 1) { nodes { id } } }
  } } }
}"""
_RESOLVE = "mutation ResolveThread($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_UNRESOLVE = "mutation UnresolveThread($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"


@dataclass(frozen=True)
class PostedComment:
    id: int
    login: str
    body: str
    thread: int | None
    place: ThreadPlace | None
    """None in the conversation."""


@dataclass(frozen=True)
class CommentsApi:
    """Reads and writes one pull request's comments.

    In its methods, `thread` is the id of a thread's first comment, or None for the conversation.
    """

    api: RepositoryApi
    number: int

    async def acknowledge(self, comment_id: int, in_thread: bool) -> None:
        path = f"{self.api.path}/{'pulls' if in_thread else 'issues'}/comments/{comment_id}/reactions"
        try:
            await self.api.client.write("POST", path, {"content": "eyes"})
        except GitHubError as error:
            log.warning("A command was not acknowledged: %s", error)

    async def post(self, thread: int | None, body: str) -> None:
        where = f"pulls/{self.number}/comments/{thread}/replies" if thread else f"issues/{self.number}/comments"
        await self.api.client.write("POST", f"{self.api.path}/{where}", {"body": body}, content=True)

    async def read(self, thread: int | None) -> list[PostedComment]:
        """Returns the conversation's comments or a thread's replies, oldest first."""
        return [comment for comment in await self._list("pulls" if thread else "issues") if comment.thread == thread]

    async def read_with_root(self, thread: int | None) -> list[PostedComment]:
        """Like `read`, with a thread's first comment."""
        listed = await self._list("pulls" if thread else "issues")
        return [comment for comment in listed if thread in (comment.id, comment.thread)]

    async def replies(self) -> list[PostedComment]:
        """Returns the replies of all threads, oldest first."""
        return [comment for comment in await self._list("pulls") if comment.thread]

    async def has_posted(self, login: str, words: str, thread: int | None) -> bool:
        return any(comment.login == login and words in comment.body for comment in await self.read(thread))

    async def edit(self, thread: int, body: str) -> bool:
        """Rewrites a thread's first comment. Returns False if the old text is still there."""
        try:
            await self.api.client.write("PATCH", f"{self.api.path}/pulls/comments/{thread}", {"body": body})
        except RefusedError as error:
            log.warning("A comment was left as it was: %s", error)  # someone deleted it, or locked the pull request
            return error.status == 404
        return True

    async def set_resolved(self, wanted: dict[str, bool]) -> None:
        """Resolves or unresolves threads, named by their first comment's node id. It needs `contents: write`."""
        async for first, thread in self._threads():
            if (resolved := wanted.get(first)) not in (None, thread["isResolved"]):
                await self._graphql(_RESOLVE if resolved else _UNRESOLVE, id=thread["id"])

    async def thread_ids(self) -> dict[str, str]:
        """Returns the node id of each thread, by that of its first comment."""
        return {first: thread["id"] async for first, thread in self._threads()}

    async def _list(self, kind: str) -> list[PostedComment]:
        return [
            PostedComment(
                it["id"], (it["user"] or {}).get("login", "ghost"), it["body"], it.get("in_reply_to_id"), _place(it)
            )
            async for it in self.api.client.pages(f"{self.api.path}/{kind}/{self.number}/comments")
        ]

    async def _threads(self) -> AsyncIterator[tuple[str, Json]]:
        """Yields each thread's first comment's node id, and the thread."""
        owner, name = self.api.name.split("/")
        after = None
        while True:
            data = await self._graphql(_THREADS, owner=owner, name=name, number=self.number, after=after)
            page = ((data.get("repository") or {}).get("pullRequest") or {}).get("reviewThreads")
            for thread in _nodes(page):
                for first in _nodes(thread["comments"]):
                    yield first["id"], thread
            if not (page and page["pageInfo"]["hasNextPage"]):
                return
            after = page["pageInfo"]["endCursor"]

    async def _graphql(self, query: str, **variables: object) -> Json:
        token_was_young = (await self.api.client.token()).is_young
        data, errors = await self.api.client.graphql(query, **variables)
        if errors and token_was_young:  # GraphQL refuses with a 200, so a REST call waits until the token is known
            await self.api.client.get(self.api.path)
            data, errors = await self.api.client.graphql(query, **variables)
        if errors:
            log.warning("A thread could not be read or changed: %s", errors[0].get("message"))
        return data


def _place(comment: Json) -> ThreadPlace | None:
    if not comment.get("path"):
        return None
    on_file = comment.get("subject_type") == "file"
    return ThreadPlace(
        path=comment["path"],
        side=Side.BASE if comment.get("side") == "LEFT" else Side.HEAD,
        start_line=comment.get("start_line"),
        line=None if on_file else comment.get("line"),
        hunk="" if on_file else comment.get("diff_hunk") or "",
    )


def _nodes(connection: Json | None) -> list[Json]:
    """Returns the nodes that loaded. What GitHub failed to load is null, be it one node or all."""
    return [node for node in (connection or {}).get("nodes") or [] if node]
