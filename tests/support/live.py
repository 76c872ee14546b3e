"""What tests/live is made of. It knows GitHub only by its REST API, so it works on the real one and on the fake."""

import base64
import json
import time
from dataclasses import dataclass, field

import httpx
import jwt
import pytest

REQUIRED = ("LIVE_REPOSITORY", "LIVE_APP_ID", "LIVE_PRIVATE_KEY_FILE", "LIVE_GITHUB_TOKEN", "LIVE_ANTHROPIC_API_KEY")
OPTIONAL = ("LIVE_GITHUB_API_URL", "LIVE_ANTHROPIC_BASE_URL", "LIVE_ANTHROPIC_WORKSPACE_ID")
NETWORK = ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY", "SSL_CERT_FILE")


def live_variables(environment):
    """Those that name the real services; none, if the fakes are wanted. Half of them must not pass on the fakes."""
    given = {name: environment[name] for name in (*REQUIRED, *OPTIONAL) if environment.get(name)}
    if given and (missing := [name for name in REQUIRED if name not in given]):
        pytest.fail(f"To use the real services, also set {', '.join(missing)}.", pytrace=False)
    return given


@dataclass
class Api:
    url: str
    token: str = field(repr=False)

    def __call__(self, method, path, body=None, **query):
        __tracebackhide__ = True  # a failure would print the headers
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        response = httpx.request(method, self.url + path, json=body, params=query, headers=headers, timeout=30)
        if not response.is_success:
            pytest.fail(f"GitHub answered {method} {path} with {response.status_code}: {response.text[:300]}")
        return response.json() if response.content else None


class Author:
    """Someone with write access, who works on one new branch."""

    def __init__(self, api, repository, branch):
        self._api, self._repository, self._branch = api, f"/repos/{repository}", branch
        self._blobs = {}
        self.number = self.head = None
        self._base = self._ask("GET", "")["default_branch"]
        start = self._ask("GET", f"/git/ref/heads/{self._base}")["object"]["sha"]
        self._ask("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": start})

    def push(self, path, text):
        body = {"message": f"Write {path}", "branch": self._branch, "content": base64.b64encode(text.encode()).decode()}
        replaced = {"sha": self._blobs[path]} if path in self._blobs else {}
        written = self._ask("PUT", f"/contents/{path}", body | replaced)
        self._blobs[path], self.head = written["content"]["sha"], written["commit"]["sha"]

    def open_pull(self, title):
        self.number = self._ask("POST", "/pulls", {"title": title, "head": self._branch, "base": self._base})["number"]

    def thumbs_down(self, comment):
        """Returns the login that GitHub gives the reaction."""
        return self._ask("POST", f"/pulls/comments/{comment['id']}/reactions", {"content": "-1"})["user"]["login"]

    def reviews(self):
        return [review for review in self._ask("GET", f"/pulls/{self.number}/reviews") if review["body"]]

    def threads(self, path):
        """The first comment of each thread on that file."""
        comments = self._ask("GET", f"/pulls/{self.number}/comments", per_page=100)
        return [it for it in comments if it["path"] == path and not it.get("in_reply_to_id")]

    def completed_check(self, app_id):
        runs = self._ask("GET", f"/commits/{self.head}/check-runs")["check_runs"]
        return next((run for run in runs if str(run["app"]["id"]) == app_id and run["status"] == "completed"), None)

    def tidy_up(self):
        if self.number:
            self._ask("PATCH", f"/pulls/{self.number}", {"state": "closed"})
        self._ask("DELETE", f"/git/refs/heads/{self._branch}")

    def _ask(self, method, path, body=None, **query):
        return self._api(method, self._repository + path, body, **query)


class Relay:
    """Hands Keeneye the App's webhooks from GitHub's log of deliveries, so that the test needs no public address."""

    def __init__(self, api_url, app_id, key_file, app, webhooks):
        self._api_url, self._app_id, self._key_file = api_url, app_id, key_file
        self._app, self._webhooks = app, webhooks
        self._seen = {attempt["guid"] for attempt in self._ask("/app/hook/deliveries")}

    def forward(self):
        for attempt in reversed(self._ask("/app/hook/deliveries")):
            if attempt["guid"] not in self._seen:
                self._seen.add(attempt["guid"])
                payload = self._ask(f"/app/hook/deliveries/{attempt['id']}")["request"]["payload"]
                signed = self._webhooks.sign(attempt["event"], json.dumps(payload).encode())
                headers = signed.headers | {"X-GitHub-Delivery": attempt["guid"]}
                answer = self._app.request("POST", "/webhook", content=signed.body, headers=headers)
                assert answer.is_success, f"Keeneye refused {attempt['event']} with {answer.status_code}"

    def _ask(self, path):
        claims = {"iss": self._app_id, "iat": int(time.time()) - 60, "exp": int(time.time()) + 300}
        return Api(self._api_url, jwt.encode(claims, self._key_file.read_text(), "RS256"))("GET", path)
