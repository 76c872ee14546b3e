"""Reading 👍 and 👎. GitHub sends no webhook for them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.domain.events import Vote
from bot.github.client import Client, Json
from bot.github.payloads import User

log = logging.getLogger(__name__)

BATCH = 100  # GitHub's limit
_PAGE = "pageInfo { hasNextPage endCursor } nodes { content createdAt user { id login } }"
_REACTIONS = f"""query Reactions($ids: [ID!]!) {{
  nodes(ids: $ids) {{ ... on PullRequestReviewComment {{ id reactions(first: 100) {{ {_PAGE} }} }} }}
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
class Poll:
    votes: dict[str, dict[User, Thumb]] = field(default_factory=dict)
    """By node id, for the comments that were read in full. A partial read must not look like a withdrawal."""
    deleted: set[str] = field(default_factory=set)


async def read_reactions(client: Client, node_ids: Sequence[str]) -> Poll:
    data, errors = await client.graphql(_REACTIONS, ids=node_ids)
    failures = {path[1]: error.get("type") for error in errors if len(path := error.get("path") or []) > 1}
    if trouble := [error.get("message") for error in errors if error.get("type") != "NOT_FOUND"]:
        log.warning("Some reactions could not be read: %s", trouble[0])
    poll = Poll()
    for index, (node_id, node) in enumerate(zip(node_ids, data.get("nodes") or [], strict=False)):
        if node is None and failures.get(index) == "NOT_FOUND":
            poll.deleted.add(node_id)
        elif node and index not in failures and (reactions := await _all_pages(client, node_id, node)) is not None:
            poll.votes[node_id] = _votes(reactions)
    return poll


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
    """Someone who holds up both thumbs has not voted."""
    thumbs: dict[User, set[Thumb]] = {}
    for reaction in reactions:
        if reaction and reaction["user"] and reaction["content"] in _THUMBS:
            user = User(node_id=reaction["user"]["id"], login=reaction["user"]["login"])
            thumb = Thumb(_THUMBS[reaction["content"]], datetime.fromisoformat(reaction["createdAt"]))
            thumbs.setdefault(user, set()).add(thumb)
    return {user: votes.pop() for user, votes in thumbs.items() if len(votes) == 1 and not user.is_bot}
