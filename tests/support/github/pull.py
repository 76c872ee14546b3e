"""A pull request: what people do to it, and what the App has left on it."""

import difflib
from dataclasses import dataclass, field

from tests.support.github.comments import Comment, Issue
from tests.support.github.records import APP_LOGIN, APP_SLUG, MAINTAINER, Check, Review, new_id, timestamp, user_json
from tests.support.waiting import until


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    base: str
    base_sha: str
    """As on GitHub, it does not follow the base branch."""
    branch: str
    draft: bool
    fork: bool | str
    labels: list[str]
    extra: dict
    heads: list[str] = field(default_factory=list)
    """Every commit that has been its head, oldest first."""
    merge_commit: str | None = None
    closed_at: str | None = None
    context_lines: int = 3
    """Set it to 0, and GitHub refuses anchors that a local diff would allow."""
    all_reviews: list[Review] = field(default_factory=list, repr=False)

    @property
    def head_sha(self):
        return self.heads[-1]

    @property
    def url(self):
        return f"{self.repo.url}/pull/{self.number}"

    # What the App has left on it

    @property
    def reviews(self):
        """The App's submitted reviews, without the empty ones that wrap replies."""
        submitted = [review for review in self.all_reviews if review.state != "PENDING"]
        return [review for review in submitted if review.author == APP_LOGIN and review.body]

    @property
    def threads(self):
        """The App's inline comments, oldest first."""
        return [comment for review in self.reviews for comment in review.comments]

    @property
    def checks(self):
        """The App's check runs on every head, oldest first."""
        return [check for check in self.repo.checks if check.app == APP_SLUG and check.head_sha in self.heads]

    @property
    def check(self):
        """The one that GitHub shows, or None. To wait for it, use `app.wait_for_check(pull)`."""
        return self.repo.check_on(self.head_sha)

    @property
    def replies(self):
        """All that the App has said in the conversation or in answer to a thread. It now counts as read."""
        replies = self._replies()
        for reply in replies:
            reply.read = True
        return replies

    @property
    def unread_replies(self):
        return [reply for reply in self._replies() if not reply.read]

    def next_reply(self):
        """Waits for the App's next reply, in the conversation or in a thread, and returns that Comment."""
        reply = until(lambda: self.unread_replies, f"the App to reply on pull request {self.number}")[0]
        reply.read = True
        return reply

    def _replies(self):
        return [said for said in self.all_comments if said.author == APP_LOGIN and (said.parent or not said.path)]

    # What its author does; each of these three returns the new head

    def push(self, files):
        """Adds a commit; an empty one for `{}`."""
        return self._synchronize(self.repo.git.commit_to(self.ref, self.head_sha, files))

    def force_push(self, files):
        """Replaces the branch by one commit of `files` on the base's tip. The old commits can no longer be fetched."""
        sha = self.repo.git.commit_to(self.ref, self.repo.git.tip(self.base), files)
        for review in self.all_reviews:
            review.commit_id = sha  # GitHub is known to list old reviews against the new head
        return self._synchronize(sha, forget=True)

    def merge_base_in(self):
        """Presses Update branch."""
        return self._synchronize(self.repo.git.merge(self.ref, self.head_sha, self.repo.git.tip(self.base)))

    # What else can happen to it

    def change_base(self, branch):
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base, self.base_sha = branch, self.repo.git.tip(branch)
        return self.announce("edited", changes=changes)

    def edit(self, **text):
        """`edit(title=...)` or `edit(body=...)`."""
        changes = {key: {"from": getattr(self, key)} for key in text}
        vars(self).update(text)
        return self.announce("edited", changes=changes)

    def label(self, name):
        self.labels.append(name)
        return self.announce("labeled", label={"name": name})

    def unlabel(self, name):
        self.labels.remove(name)
        return self.announce("unlabeled", label={"name": name})

    def mark_ready(self):
        self.draft = False
        return self.announce("ready_for_review")

    def convert_to_draft(self):
        self.draft = True
        return self.announce("converted_to_draft")

    def close(self, by=MAINTAINER):
        self.state, self.closed_at = "closed", timestamp()
        return self.announce("closed", by)

    def reopen(self, by=MAINTAINER):
        self.state, self.closed_at = "open", None
        return self.announce("reopened", by)

    def merge(self, by=MAINTAINER):
        git = self.repo.git
        self.merge_commit = git.merge(f"refs/heads/{self.base}", git.tip(self.base), self.head_sha)
        return self.close(by)

    def open_draft_twin(self):
        """A stranger's draft of the same commit."""
        twin = self.repo.open_pull(draft=True, by="visitor", fork=True)
        self.repo.git.raw("update-ref", twin.ref, self.head_sha)
        twin.move_head(self.head_sha)
        return twin

    def enter_merge_queue(self):
        """Returns the group's commit, for `app.wait_for_check(pull, sha=...)`."""
        base_sha = self.repo.git.tip(self.base)
        ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{base_sha}"
        sha = self.repo.git.merge(ref, base_sha, self.head_sha)
        group = {"head_sha": sha, "head_ref": ref, "base_sha": base_sha, "base_ref": f"refs/heads/{self.base}"}
        self.repo.emit("merge_group", "checks_requested", MAINTAINER, merge_group=group)
        return sha

    def add_check(self, name, conclusion="success", annotations=(), **output):
        """CI's check on the head, still running if `conclusion` is None. `output` is `title`, `summary` or `text`.

        An annotation needs `path`, `start_line` and `message`. To have CI there before the App looks, open the pull
        request inside `with github.webhooks.delayed():`.
        """
        check = Check(self.repo, name, self.head_sha, "github-actions", "in_progress", **output)
        usual = {"annotation_level": "failure", "title": None, "raw_details": None}
        check.annotations = [usual | {"end_line": note["start_line"]} | note for note in annotations]
        self.repo.checks.append(check)
        if conclusion:
            check.complete(conclusion)
        return check

    def add_status(self, context, state="success", description=None):
        """CI that reports through a commit status."""
        status = {"id": new_id(), "context": context, "state": state, "description": description, "target_url": None}
        self.repo.statuses.setdefault(self.head_sha, {})[context] = status

    def comment_on(self, path, line, body, by=MAINTAINER):
        """A person starts an inline thread. Returns the Comment."""
        review = Review(self, by, "", self.head_sha)
        comment = Comment(self, by, body, path, line, commit_id=self.head_sha, review=review)
        shown = self.repo.git.text("show", f"{self.head_sha}:{path}").split("\n")[:line]
        comment.diff_hunk = "\n".join([f"@@ -0,0 +1,{line} @@", *(f"+{text}" for text in shown)])
        self.all_reviews.append(review)
        self.all_comments.append(comment)
        comment.announce("created")
        return comment

    def leave_pending_review(self):
        """As if an earlier attempt of the App's had left one."""
        self.all_reviews.append(Review(self, APP_LOGIN, "Left over.", self.head_sha, "PENDING"))

    def announce(self, action, by=None, **fields):
        """Sends `pull_request` with any action, and returns the Delivery."""
        fields |= {"number": self.number, "pull_request": self.json()}
        return self.repo.emit("pull_request", action, by or self.author, **fields)

    # GitHub's side

    @property
    def ref(self):
        return f"refs/pull/{self.number}/head"

    def changed_files(self, head=None):
        git, head = self.repo.git, head or self.head_sha
        base = f"{self.merge_commit}^1" if self.merge_commit else f"refs/heads/{self.base}"
        return list(git.changed_files(git.text("merge-base", base, head), head, self.context_lines))

    def move_head(self, sha):
        if not self.fork:
            self.repo.git.raw("update-ref", f"refs/heads/{self.branch}", sha)
        for comment in self.all_comments:
            if comment.line and comment.side == "RIGHT":
                line = _follow(comment.line, *(self.repo.git.lines(at, comment.path) for at in (self.head_sha, sha)))
                comment.start_line = line and comment.start_line and comment.start_line + line - comment.line
                comment.line = line
        self.heads.append(sha)

    def _synchronize(self, sha, forget=False):
        before = self.head_sha
        with self.repo.github.lock:
            self.move_head(sha)
            if forget:
                self.repo.git.raw("gc", "--quiet", "--prune=now")
        self.announce("synchronize", before=before, after=sha)
        return sha

    def issue_json(self):
        return super().issue_json() | {"draft": self.draft, "pull_request": {"html_url": self.url}}

    def json(self):
        home = source = self.repo.json()
        if self.fork:
            name, owner = f"{self.author}/{self.repo.name}", user_json(self.author)
            url = f"{self.repo.github.url}/{name}"
            source = home | {"id": owner["id"], "full_name": name, "owner": owner, "fork": True}
            source |= {"html_url": url, "clone_url": f"{url}.git"}
        return {
            **super().issue_json(),
            "draft": self.draft,
            "head": {"ref": self.branch, "sha": self.head_sha, "repo": None if self.fork == "deleted" else source},
            "base": {"ref": self.base, "sha": self.base_sha, "repo": home},
            "author_association": "CONTRIBUTOR",
            "labels": [{"name": name} for name in self.labels],
            "auto_merge": None,
            "merged": bool(self.merge_commit),
            "merged_at": self.merge_commit and self.closed_at,
            "merge_commit_sha": self.merge_commit,
            "closed_at": self.closed_at,
            **self.extra,
        }


def _follow(line, before, after):
    for old, new, size in difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks():
        if old < line <= old + size:
            return line + new - old
    return None
