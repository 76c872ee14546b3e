"""The GraphQL operations that Keeneye uses, known by their names. Only fields that the query names are returned."""

import json
import re
from functools import partial

from tests.support.github.api.routing import Refusal
from tests.support.github.records import APP_LOGIN, user_json

LIMIT = 100
THUMBS = {"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"}


class QueryError(Exception):
    def __init__(self, kind, message):
        self.json = {"type": kind, "message": message}


def answer(call):
    if not call.github.tokens.of(call).secret:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    if call.operation not in OPERATIONS:
        call.github.problems.append(f"it has no GraphQL operation {call.operation} (see {__name__})")
        raise Refusal(404)
    errors = []
    data = {
        field: _or_null(partial(resolve, call, errors), errors, [field])
        for field, resolve in OPERATIONS[call.operation].items()
    }
    return {"data": _only(data, set(re.findall(r"\w+", call.json["query"])))} | ({"errors": errors} if errors else {})


def _reactions(call, errors):
    return _nodes(call, errors, "nodes", _comments(call), partial(_comment_json, call))


def _resolutions(call, errors):
    return _nodes(call, errors, "threads", _comments(call, _thread_id), _thread_json)


def _nodes(call, errors, alias, known, as_json):
    ids = _argument(call, "nodes" if alias == "nodes" else f"{alias}: nodes", "ids")
    if len(ids) > LIMIT:
        raise QueryError("ARGUMENT_LIMIT", f"You may not provide more than {LIMIT} node ids; you provided {len(ids)}.")
    return [
        _or_null(lambda node_id=node_id: as_json(_find(known, node_id)), errors, [alias, index])
        for index, node_id in enumerate(ids)
    ]


def _more_reactions(call, errors):
    return _comment_json(call, _find(_comments(call), _argument(call, "node", "id")))


def _threads(call, errors):
    name = f"{_argument(call, 'repository', 'owner')}/{_argument(call, 'repository', 'name')}"
    number = _argument(call, "pullRequest", "number")
    for pull in _readable_pulls(call):
        if name in (pull.repo.full_name, *pull.repo.former_names) and pull.number == number:
            threads = [_thread_json(comment) for comment in pull.all_comments if comment.path and not comment.parent]
            threads.insert(0, None)  # the schema allows it, for a thread that GitHub fails to load
            return {"pullRequest": {"reviewThreads": _connection(call, "reviewThreads", threads)}}
    raise QueryError("NOT_FOUND", f"Could not resolve to pull request {number} of {name}.")


def _set_resolved(call, errors):
    [mutation] = OPERATIONS[call.operation]
    thread_id = _argument(call, mutation, "threadId")
    thread = _find(_comments(call, _thread_id), thread_id)
    if not all(call.token.may(thread.issue.repo, needed, "write") for needed in ("contents", "pull_requests")):
        raise QueryError("FORBIDDEN", "Resource not accessible by integration")
    thread.resolved_by = APP_LOGIN if mutation == "resolveReviewThread" else None
    return {"thread": _thread_json(thread), "clientMutationId": None}


OPERATIONS = {
    "Reactions": {"nodes": _reactions, "threads": _resolutions},
    "MoreReactions": {"node": _more_reactions},
    "Threads": {"repository": _threads},
    "ResolveThread": {"resolveReviewThread": _set_resolved},
    "UnresolveThread": {"unresolveReviewThread": _set_resolved},
}


def _readable_pulls(call):
    return [pull for repo in call.github.repos if call.token.may(repo, "pull_requests", "read") for pull in repo.pulls]


def _comments(call, id_of=lambda comment: comment.node_id):
    return {id_of(comment): comment for pull in _readable_pulls(call) for comment in pull.all_comments}


def _find(comments, node_id):
    if node_id in comments:
        return comments[node_id]
    raise QueryError("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")


def _comment_json(call, comment):
    reactions = [
        {
            "content": THUMBS.get(content, content.upper()),
            "user": _user_json(login),
            "createdAt": comment.reacted_at.get((login, content), comment.created_at),
        }
        for login, content in comment.reactions
    ]
    return _identity(comment) | {"reactions": _connection(call, "reactions", reactions)}


def _user_json(login):
    return login and {"id": user_json(login)["node_id"], "login": login}


def _thread_id(first):
    return f"PRRT_{first.id}"


def _thread_json(first):
    resolution = {"isResolved": first.resolved, "resolvedBy": _user_json(first.resolved_by)}
    return {"id": _thread_id(first), "comments": {"nodes": [_identity(first)]}} | resolution


def _identity(comment):
    return {"__typename": "PullRequestReviewComment", "id": comment.node_id, "fullDatabaseId": str(comment.id)}


def _connection(call, field, nodes):
    size = _argument(call, field, "first")
    if not size or size > LIMIT:
        raise QueryError("EXCESSIVE_PAGINATION", f"The `{field}` connection needs `first`, of at most {LIMIT}.")
    start = int((_argument(call, field, "after") or "0").removeprefix("cursor-"))
    page = nodes[start : start + size]
    end = start + len(page)
    info = {"hasNextPage": end < len(nodes), "endCursor": f"cursor-{end}" if page else None}
    return {"nodes": page, "pageInfo": info, "totalCount": len(nodes)}


def _argument(call, field, name):
    """The value that the query gives `name` in `field(...)`, as a variable or a literal."""
    given = re.search(rf'\b{field}\s*\([^)]*\b{name}\s*:\s*(\$\w+|\d+|"[^"]*")', call.json["query"])
    if given is None:
        return None
    return call.json.get("variables", {}).get(given[1][1:]) if given[1][0] == "$" else json.loads(given[1])


def _or_null(resolve, errors, path):
    try:
        return resolve()
    except QueryError as error:
        errors.append(error.json | {"path": path})
        return None


def _only(data, words):
    if isinstance(data, list):
        return [_only(item, words) for item in data]
    if isinstance(data, dict):
        return {key: _only(value, words) for key, value in data.items() if key in words}
    return data
