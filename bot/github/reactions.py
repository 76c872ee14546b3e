"""Reads 👍 and 👎, for which GitHub sends no webhook, and in the same request which threads are resolved."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.domain.events import Vote
from bot.github.client import Client, Json
from bot.github.payloads import User

log = logging.getLogger(__name__)

MAX_NODES_PER_QUERY = 100  # GitHub's limit
_PAGE = "pageInfo { hasNextPage endCursor } nodes { content createdAt user { id login } }"
_REACTIONS = f"""query Reactions($ids: [ID!]!, $threads: [ID!]!) {{
  nodes(ids: $ids) {{ ... on PullRequestReviewComment {{ id reactions(first: 100) {{ {_PAGE} }} }} }}
  threads: nodes(ids: $threads) {{ ... on PullRequestReviewThread {{ id isResolved resolvedBy {{ id login }} }} }}
}}"""
_MORE_REACTIONS = f"""query MoreReactions($id: ID!, $after: String) {{
  node(id: $id) {{ ... on PullRequestReviewComment {{ id reactions(first: 100, after: $after) {{ {_PAGE} }} }} }}
}}"""
_THUMBS = {"THUMBS_UP": Vote.USEFUL, "THUMBS_DOWN": Vote.NOISE}


@dataclass(frozen=True)
class Thumb:
    vote: Vote
    at: datetime


@dataclass
class ReactionPoll:
    votes: dict[str, dict[User, Thumb]] = field(default_factory=dict)
    """By node id, for the comments that were read in full. A partial read must not look like a withdrawal."""
    deleted: set[str] = field(default_factory=set)
    resolved: dict[str, User | None] = field(default_factory=dict)
    """By the thread's node id, the person who resolved it. None for a bot or a deleted account."""
    unresolved: set[str] = field(default_factory=set)


async def read_reactions(client: Client, node_ids: Sequence[str], thread_ids: Sequence[str]) -> ReactionPoll:
    data, errors = await client.graphql(_REACTIONS, ids=node_ids, threads=thread_ids)
    failures = _failures(errors, "nodes")
    if trouble := [error.get("message") for error in errors if error.get("type") != "NOT_FOUND"]:
        log.warning("Some reactions could not be read: %s", trouble[0])
    poll = ReactionPoll()
    for index, (node_id, node) in enumerate(zip(node_ids, data.get("nodes") or [], strict=False)):
        if node is None and failures.get(index) == "NOT_FOUND":
            poll.deleted.add(node_id)
        elif node and index not in failures and (reactions := await _all_pages(client, node_id, node)) is not None:
            poll.votes[node_id] = _votes(reactions)
    unread = _failures(errors, "threads")
    for index, thread in enumerate(data.get("threads") or []):
        if not thread or index in unread:
            continue
        if thread["isResolved"]:
            user = thread["resolvedBy"] and _user(thread["resolvedBy"])
            poll.resolved[thread["id"]] = user if user and not user.is_bot else None
        else:
            poll.unresolved.add(thread["id"])
    return poll


def _failures(errors: Sequence[Json], listed: str) -> dict[int, str | None]:
    """Returns the type of each error within one of the query's lists, by the index of its node."""
    paths = ((error.get("path") or [], error.get("type")) for error in errors)
    return {path[1]: kind for path, kind in paths if len(path) > 1 and path[0] == listed}


def _user(node: Json) -> User:
    return User(node_id=node["id"], login=node["login"])


async def _all_pages(client: Client, node_id: str, node: Json | None) -> list[Json] | None:
    reactions: list[Json] = []
    while node and (page := node.get("reactions")):
        reactions += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return reactions
        data, errors = await client.graphql(_MORE_REACTIONS, id=node_id, after=page["pageInfo"]["endCursor"])
        node = None if errors else data.get("node")
    return None


def _votes(reactions: Sequence[Json]) -> dict[User, Thumb]:
    """Returns each person's thumb. Someone who holds up both has not voted."""
    thumbs: dict[User, set[Thumb]] = {}
    for reaction in reactions:
        if reaction and reaction["user"] and reaction["content"] in _THUMBS:
            thumb = Thumb(_THUMBS[reaction["content"]], datetime.fromisoformat(reaction["createdAt"]))
            thumbs.setdefault(_user(reaction["user"]), set()).add(thumb)
    return {user: votes.pop() for user, votes in thumbs.items() if len(votes) == 1 and not user.is_bot}
