"""One call to the API, and the ways of answering it that all routes share."""

import math
import re
import time
from urllib.parse import unquote, urlencode

from tests.support.server import json_response

MAX_BODY = 65_536


class Refusal(Exception):
    def __init__(self, status, message="Not Found", headers=None, errors=None):
        self.status = status
        self.headers = headers
        self.body = {"message": message, "status": str(status)} | ({"errors": errors} if errors else {})


def invalid(reason):
    return Refusal(422, "Unprocessable Entity", errors=[reason])


def one(things, number):
    """The thing with this id."""
    for thing in things:
        if thing.id == int(number):
            return thing
    raise Refusal(404)


def valid_body(text):
    if not text or not text.strip():
        raise invalid("Body cannot be blank")
    if len(text) > MAX_BODY:
        raise invalid(f"Body is too long (maximum is {MAX_BODY} characters)")
    return text


class Call:
    """A test may read `line`, `operation`, `query`, `headers`, `json`, `status`, `token` and `arrived`."""

    def __init__(self, github, request):
        self.github = github
        self.request = request
        self.method, self.query, self.headers = request.method, request.query, request.headers
        self.arrived = time.monotonic()
        self.status = self.refusal = self.repo = self.token = self.operation = None
        self.path = self._within_api(unquote(request.path))
        self.line = f"{self.method} {self.path}"
        if request.path.endswith(("/info/refs", "/git-upload-pack")):
            self.operation = "git"
        elif self.line == "POST /graphql":
            named = re.search(r"\b(?:query|mutation)\s+(\w+)", self.json["query"])
            self.operation = named and named[1]

    def __repr__(self):
        return " ".join(str(part) for part in (self.line, self.operation, "->", self.status, self.refusal) if part)

    @property
    def json(self):
        return self.request.json

    def matches(self, route):
        if callable(route):
            return route(self)
        return any(re.fullmatch(route, name) for name in (self.line, self.operation) if name)

    def find_repo(self, name):
        for repo in self.github.repos:
            if name.lower() in (known.lower() for known in (repo.full_name, *repo.former_names)):
                return repo
        raise Refusal(404)

    def issue(self, number):
        if int(number) not in self.repo.issues:
            raise Refusal(404)
        return self.repo.issues[int(number)]

    def pull(self, number):
        if (issue := self.issue(number)) not in self.repo.pulls:
            raise Refusal(404)
        return issue

    def address(self, path, **query):
        return f"{self.github.api_url}{path}?{urlencode(self.query | query)}".removesuffix("?")

    def page(self, things, show=lambda thing: thing.json(), under=None, **beside):
        """One page of a list: bare, or `under` a key `beside` other fields."""
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        items = [show(thing) for thing in things[(number - 1) * size : number * size]]
        last = math.ceil(len(things) / size)
        links = {"next": number + 1, "last": last} if number < last else {}
        link = ", ".join(f'<{self.address(self.path, page=page)}>; rel="{name}"' for name, page in links.items())
        body = {"total_count": len(things), under: items, **beside} if under else items
        return json_response(200, body, {"Link": link} if link else None)

    def _within_api(self, path):
        if not self.github.enterprise:
            return path
        if path == "/api/graphql":
            return "/graphql"
        if path.startswith("/api/v3/") and path != "/api/v3/graphql":
            return path.removeprefix("/api/v3")
        return f"(web){path}"
