"""The smaller things that GitHub keeps, each with the JSON that it shows of them."""

import itertools
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

APP_ID = 4242
APP_SLUG = "keeneye-at-acme"  # people rename the App, so nothing may assume "keeneye"
APP_LOGIN = f"{APP_SLUG}[bot]"
CLIENT_ID = "Iv23liKeeneyeAtAcme"
CLIENT_SECRET = "the-client-secret-of-the-tests"
MAINTAINER = "maria"
AUTHOR = "devi"

new_id = itertools.count(5_000_000_000).__next__  # as GitHub's ids are, too large for 32 bits


def timestamp(moment=None):
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


def user_json(login, kind="User"):
    number = 4_000_000_000 + zlib.crc32(login.encode())
    return {"login": login, "id": number, "node_id": f"U_{number}", "type": "Bot" if login.endswith("[bot]") else kind}


def app_json(slug=APP_SLUG):
    return {"id": APP_ID if slug == APP_SLUG else zlib.crc32(slug.encode()), "slug": slug, "name": slug.title()}


@dataclass(eq=False)
class Installation:
    """The App on one owner's account: `repo.installation`. It starts with the permissions in app.yml."""

    github: Any = field(repr=False)
    owner: str
    permissions: dict[str, str]
    state: str = "active"
    id: int = field(default_factory=new_id)

    @property
    def repos(self):
        return [repo for repo in self.github.repos if repo.installation is self]

    def announce_creation(self):
        return self._announce("created")

    def grant(self, **permissions):
        """`grant(contents="write")`. Like `revoke`, it leaves the tokens that were already issued as they are."""
        self.permissions |= permissions
        return self._announce("new_permissions_accepted")

    def revoke(self, permission):
        del self.permissions[permission]

    def suspend(self):
        self.state = "suspended"
        return self._announce("suspend")

    def unsuspend(self):
        self.state = "active"
        return self._announce("unsuspend")

    def uninstall(self):
        self.state = "deleted"
        return self._announce("deleted")

    def add(self, repo):
        repo.installation = self
        changes = {"repositories_added": [repo.brief_json()], "repositories_removed": []}
        return self.github.webhooks.send("installation_repositories", self._payload("added") | changes)

    def remove(self, repo, named=True):
        """Takes one repository away from the App. It is not named if the App had all of them until now."""
        repo.installation = None
        changes = {"repositories_added": [], "repositories_removed": [repo.brief_json()] * named}
        return self.github.webhooks.send("installation_repositories", self._payload("removed") | changes)

    def json(self):
        account = user_json(self.owner, "Organization")
        return {
            "id": self.id,
            "app_id": APP_ID,
            "account": account,
            "permissions": dict(self.permissions),
            "events": list(self.github.events),
            "suspended_at": timestamp() if self.state == "suspended" else None,
            "html_url": f"{self.github.url}/organizations/{self.owner}/settings/installations/{self.id}",
        }

    def _announce(self, action):
        repositories = [repo.brief_json() for repo in self.repos]
        return self.github.webhooks.send("installation", self._payload(action) | {"repositories": repositories})

    def _payload(self, action):
        return {"action": action, "installation": self.json(), "sender": user_json(MAINTAINER), "requester": None}


@dataclass
class Check:
    repo: Any = field(repr=False)
    name: str
    head_sha: str
    app: str = APP_SLUG
    status: str = "queued"
    conclusion: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list[dict] = field(default_factory=list)
    external_id: str = ""
    details_url: str | None = None
    id: int = field(default_factory=new_id)
    revision: int = 0
    """How often it was updated."""

    @property
    def page(self):
        """All that a person reads on it."""
        return "\n".join(part for part in (self.title, self.summary, self.text) if part)

    def complete(self, conclusion):
        """CI finishes a check that `pull.add_check(name, None)` left running."""
        self.status, self.conclusion = "completed", conclusion
        return self.repo.emit("check_run", "completed", f"{self.app}[bot]", check_run=self.json())

    def rerun(self, by=MAINTAINER):
        """Presses Re-run."""
        return self.repo.emit("check_run", "rerequested", by, check_run=self.json())

    def rerun_suite(self, by=MAINTAINER):
        """Presses Re-run all checks."""
        return self.repo.emit("check_suite", "rerequested", by, check_suite=self.json()["check_suite"])

    def json(self):
        pulls = [pull for pull in self.repo.pulls if pull.head_sha == self.head_sha and not pull.fork]
        shared = {
            "head_sha": self.head_sha,
            "app": app_json(self.app),
            "pull_requests": [{key: pull.json()[key] for key in ("id", "number", "head", "base")} for pull in pulls],
        }
        output = {"title": self.title, "summary": self.summary, "text": self.text}
        return shared | {
            "id": self.id,
            "name": self.name,
            "status": self.status,
            "conclusion": self.conclusion,
            "external_id": self.external_id,
            "details_url": self.details_url,
            "html_url": f"{self.repo.url}/runs/{self.id}",
            "output": output | {"annotations_count": len(self.annotations)},
            "check_suite": shared | {"id": zlib.crc32(f"{self.app} {self.head_sha}".encode())},
        }


@dataclass(eq=False)
class Review:
    pull: Any = field(repr=False)
    author: str
    body: str
    commit_id: str
    state: str = "COMMENTED"
    id: int = field(default_factory=new_id)

    @property
    def comments(self):
        return [comment for comment in self.pull.all_comments if comment.review is self]

    def json(self):
        return {
            "id": self.id,
            "node_id": f"PRR_{self.id}",
            "user": user_json(self.author),
            "body": self.body,
            "state": self.state,
            "commit_id": self.commit_id,
            "html_url": f"{self.pull.url}#pullrequestreview-{self.id}",
        }
