"""A repository on the fake GitHub."""

import itertools

from tests.support.github.comments import Issue
from tests.support.github.git import GitDirectory
from tests.support.github.pull import Pull
from tests.support.github.records import APP_SLUG, AUTHOR, MAINTAINER, new_id, user_json
from tests.support.sample import CHANGE

_serial = itertools.count(1).__next__


class Repo:
    """Its name is unique to the test, because the app may be shared: use `repo.full_name`."""

    def __init__(self, github, owner, private, default_branch, name=None):
        self.github = github
        self.id = new_id()
        self.owner = owner
        self.name = name or f"billing-{_serial()}"
        self.former_names = []
        self.private = private
        self.default_branch = default_branch
        self.installation = github.installation(owner)
        self.git = GitDirectory(github.folder / f"{self.id}.git", default_branch)
        self.roles = {MAINTAINER: "admin", AUTHOR: "write"}
        self.issues = {}
        self.checks = []
        self.statuses = {}

    @property
    def full_name(self):
        return f"{self.owner}/{self.name}"

    @property
    def url(self):
        return f"{self.github.url}/{self.full_name}"

    @property
    def pulls(self):
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]

    def check_on(self, sha):
        """The App's newest check run on this commit, or None."""
        return next((run for run in reversed(self.checks) if (run.app, run.head_sha) == (APP_SLUG, sha)), None)

    def commit(self, files, branch=None):
        """Commits to a branch, and returns the commit. A new branch starts from the default one."""
        branch = branch or self.default_branch
        parent = self.git.tip(branch) or self.git.tip(self.default_branch)
        return self.git.commit_to(f"refs/heads/{branch}", parent, files)

    def open_pull(
        self,
        files=CHANGE,
        *,
        title="Offer instalment plans",
        body="Customers asked to pay monthly.",
        by=AUTHOR,
        draft=False,
        base=None,
        start=None,
        head=None,
        branch=None,
        fork=False,
        labels=(),
        extra=None,
    ):
        """Opens a Pull with one commit of `files` on `start`, by default the tip of `base`; or else at `head`.

        With `fork=True`, this repository has the commit under refs/pull/N/head alone, whatever `branch` is called.
        With `fork="deleted"`, `head.repo` is null too. `extra` is laid over the pull request's JSON.
        """
        number, base = len(self.issues) + 1, base or self.default_branch
        place = {"base": base, "base_sha": self.git.tip(base), "branch": branch or f"topic-{number}", "fork": fork}
        pull = Pull(self, number, title, body, by, draft=draft, labels=list(labels), extra=extra or {}, **place)
        if head:
            self.git.raw("update-ref", pull.ref, head)
        pull.move_head(head or self.git.commit_to(pull.ref, start or pull.base_sha, files))
        self.issues[number] = pull
        pull.announce("opened")
        return pull

    def open_issue(self, title, body=None, by=MAINTAINER):
        issue = Issue(self, len(self.issues) + 1, title, body, by)
        self.issues[issue.number] = issue
        return issue

    def grant(self, login, role):
        """`role` is admin, maintain, write, triage, read or none."""
        self.roles[login] = role

    def rename(self):
        """Gives it a new name. The old address redirects."""
        changes = {"repository": {"name": {"from": self.name}}}
        self.former_names.append(self.full_name)
        self.name = f"renamed-{_serial()}"
        return self.emit("repository", "renamed", MAINTAINER, changes=changes)

    def transfer(self, owner):
        """Only the new owner's installation hears of it."""
        changes = {"owner": {"from": {"organization": user_json(self.owner, "Organization")}}}
        self.former_names.append(self.full_name)
        self.owner, self.installation = owner, self.github.installation(owner)
        return self.emit("repository", "transferred", MAINTAINER, changes=changes)

    def emit(self, event, action, sender, **fields):
        """Sends an event about this repository, and returns the Delivery; or None, if the App would not hear of it."""
        installation = self.installation
        if not installation or installation.state != "active" or event not in self.github.events:
            return None
        about = {"repository": self.json(), "installation": {"id": installation.id}, "sender": user_json(sender)}
        return self.github.webhooks.send(event, {"action": action} | fields | about)

    def brief_json(self):
        return {key: getattr(self, key) for key in ("id", "name", "full_name", "private")}

    def json(self):
        return self.brief_json() | {
            "owner": user_json(self.owner, "Organization"),
            "default_branch": self.default_branch,
            "fork": False,
            "archived": False,
            "html_url": self.url,
            "clone_url": f"{self.url}.git",
        }
