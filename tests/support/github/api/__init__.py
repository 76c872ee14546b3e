"""What the App may ask of the fake GitHub. To add a route, write its function and list it here."""

import re

from tests.support.github.api import (
    checks,
    comments,
    deliveries,
    fetch,
    graphql,
    oauth,
    person,
    pulls,
    registration,
    repos,
)
from tests.support.github.api.routing import Refusal
from tests.support.server import Response, json_response

# Route, the permission that it needs ("a|b" for either), function.
REPOSITORY_ROUTES = [
    ("GET ", "metadata", repos.get),
    ("GET /collaborators/([^/]+)/permission", "metadata", repos.permission),
    (r"GET /issues/(\d+)", "issues", repos.issue),
    (r"GET /pulls/(\d+)", "pull_requests", pulls.get),
    (r"GET /pulls/(\d+)/files", "pull_requests", pulls.files),
    (r"GET /pulls/(\d+)/reviews", "pull_requests", pulls.reviews),
    (r"POST /pulls/(\d+)/reviews", "pull_requests", pulls.create_review),
    (r"DELETE /pulls/(\d+)/reviews/(\d+)", "pull_requests", pulls.delete_review),
    (r"GET /pulls/(\d+)/reviews/(\d+)/comments", "pull_requests", pulls.review_comments),
    (r"GET /pulls/(\d+)/comments", "pull_requests", comments.inline),
    (r"POST /pulls/(\d+)/comments/(\d+)/replies", "pull_requests", comments.reply),
    (r"GET /issues/(\d+)/comments", "issues|pull_requests", comments.conversation),
    (r"POST /issues/(\d+)/comments", "issues|pull_requests", comments.create),
    (r"GET /(pulls|issues)/comments/(\d+)", "pull_requests", comments.get),
    (r"PATCH /(pulls|issues)/comments/(\d+)", "pull_requests", comments.update),
    (r"POST /(pulls|issues)/comments/(\d+)/reactions", "pull_requests", comments.react),
    ("GET /commits/([^/]+)/status", "statuses", checks.combined_status),
    ("GET /commits/([^/]+)/check-runs", "checks", checks.on_commit),
    ("POST /check-runs", "checks", checks.create),
    (r"GET /check-runs/(\d+)", "checks", checks.get),
    (r"PATCH /check-runs/(\d+)", "checks", checks.update),
    (r"GET /check-runs/(\d+)/annotations", "checks", checks.annotations),
    *person.ROUTES,
]
OTHER_ROUTES = [
    ("GET /app", repos.app),
    (r"POST /app/installations/(\d+)/access_tokens", repos.access_token),
    ("POST /graphql", graphql.answer),
    *deliveries.ROUTES,
    *registration.ROUTES,
    *oauth.ROUTES,
]


def answer(call):
    try:
        result = fetch.answer(call) if call.operation == "git" else _route(call)
    except Refusal as refusal:
        call.refusal = refusal.body
        return json_response(refusal.status, refusal.body, refusal.headers)
    return result if isinstance(result, Response) else json_response(200, result)


def _route(call):
    version = call.headers["X-GitHub-Api-Version"]
    if version and version not in call.github.api_versions:
        raise Refusal(400, f"API version {version} is not supported.")
    for route, function in OTHER_ROUTES:
        if match := re.fullmatch(route, call.line):
            return function(call, *match.groups())
    if about := re.fullmatch("/repos/([^/]+/[^/]+)(.*)", call.path):
        for route, permission, function in REPOSITORY_ROUTES:
            if match := re.fullmatch(route, f"{call.method} {about[2]}"):
                _enter_repository(call, about[1], permission)
                return function(call, *match.groups())
    call.github.problems.append(f"it has no route {call.method} {call.request.path} (see {__name__})")
    raise Refusal(404)


def _enter_repository(call, name, permission):
    token = call.github.tokens.of(call)
    call.repo = call.find_repo(name)
    token.require(call.repo, permission, "read" if call.method == "GET" else "write")
    if call.repo.full_name.lower() != name.lower():
        moved = call.address(call.path.replace(name, call.repo.full_name, 1))
        raise Refusal(301 if call.method == "GET" else 307, "Moved Permanently", {"Location": moved})
