"""Comments, inline or in a conversation, and the issues that hold them."""

from dataclasses import dataclass, field
from typing import Any

from tests.support.github.records import APP_LOGIN, MAINTAINER, Review, new_id, timestamp, user_json

EMOJI = {"👍": "+1", "👎": "-1", "👀": "eyes", "🎉": "hooray", "🚀": "rocket", "😄": "laugh", "😕": "confused"}


@dataclass(eq=False)
class Comment:
    """The first comment of an inline thread stands for the thread."""

    issue: Any = field(repr=False)
    author: str
    body: str
    path: str | None = None
    """None in a conversation."""
    line: int | None = None
    """Follows the code through pushes, and is None once the line is gone."""
    side: str = "RIGHT"
    start_line: int | None = None
    commit_id: str | None = None
    diff_hunk: str = field(default="", repr=False)
    review: Review | None = field(default=None, repr=False)
    parent: "Comment | None" = field(default=None, repr=False)
    resolved_by: str | None = None
    reactions: list[tuple[str | None, str]] = field(default_factory=list)
    """(login, content), such as ("maria", "-1")."""
    reacted_at: dict[tuple[str | None, str], str] = field(default_factory=dict, repr=False)
    id: int = field(default_factory=new_id)
    created_at: str = field(default_factory=timestamp, repr=False)
    updated_at: str | None = field(default=None, repr=False)
    read: bool = field(default=False, repr=False)

    def __post_init__(self):
        self.original_line = self.line

    @property
    def replies(self):
        """Everyone's, in order. The App's among them now count as read."""
        replies = [comment for comment in self.issue.all_comments if comment.parent is self]
        for reply in replies:
            reply.read = True
        return replies

    @property
    def resolved(self):
        return self.resolved_by is not None

    @property
    def acknowledged(self):
        """Whether the App has put its 👀 on it."""
        return (APP_LOGIN, "eyes") in self.reactions

    @property
    def url(self):
        return f"{self.issue.url}#{'discussion_r' if self.path else 'issuecomment-'}{self.id}"

    @property
    def node_id(self):
        return f"{'PRRC' if self.path else 'IC'}_{self.id}"

    def reply(self, body, by=MAINTAINER):
        """Writes in this thread, and returns the new Comment."""
        reply = self.add_reply(body, by)
        reply.announce("created")
        return reply

    def react(self, emoji, by=MAINTAINER, permission=None):
        """Adds "👎" or "-1". `by=None` is a deleted account; `permission` first grants that role. No webhook."""
        if permission:
            self.issue.repo.grant(by, permission)
        if (reaction := (by, EMOJI.get(emoji, emoji))) not in self.reactions:
            self.reacted_at[reaction] = timestamp()
            self.reactions.append(reaction)

    def unreact(self, emoji, by=MAINTAINER):
        self.reactions.remove((by, EMOJI.get(emoji, emoji)))

    def edit(self, body):
        before, self.body = self.body, body
        self.updated_at = timestamp()
        return self.announce("edited", changes={"body": {"from": before}})

    def delete(self, by=MAINTAINER):
        self.issue.all_comments.remove(self)
        return self.announce("deleted", by)

    def resolve(self, by=MAINTAINER):
        self.resolved_by = by
        return self._announce_thread("resolved", by)

    def unresolve(self, by=MAINTAINER):
        self.resolved_by = None
        return self._announce_thread("unresolved", by)

    def _announce_thread(self, action, by):
        thread = {"node_id": f"PRRT_{self.id}", "comments": [self.json()]}
        fields = {"thread": thread, "pull_request": self.issue.json()}
        return self.issue.repo.emit("pull_request_review_thread", action, by, **fields)

    def add_reply(self, body, author):
        first = self.parent or self
        review = Review(self.issue, author, "", self.issue.head_sha)  # GitHub wraps each reply in an empty review
        reply = Comment(self.issue, author, body, first.path, first.line, first.side, review=review, parent=first)
        reply.commit_id, reply.original_line = first.commit_id, first.original_line
        self.issue.all_reviews.append(review)
        self.issue.all_comments.append(reply)
        return reply

    def announce(self, action, by=None, **fields):
        if self.path:
            event, fields["pull_request"] = "pull_request_review_comment", self.issue.json()
        else:
            event, fields["issue"] = "issue_comment", self.issue.issue_json()
        return self.issue.repo.emit(event, action, by or self.author, comment=self.json(), **fields)

    def json(self):
        fields = {key: getattr(self, key) for key in ("id", "node_id", "body", "created_at")}
        # The association is what GitHub shows for private members too: it says nothing of access.
        fields |= {"user": user_json(self.author), "author_association": "NONE", "html_url": self.url}
        fields["updated_at"] = self.updated_at or self.created_at
        if not self.path:
            return fields
        fields |= {
            key: getattr(self, key) for key in ("path", "line", "original_line", "side", "start_line", "diff_hunk")
        }
        fields |= {"commit_id": self.issue.head_sha, "original_commit_id": self.commit_id}
        fields |= {"pull_request_review_id": self.review.id}
        return fields | ({"in_reply_to_id": self.parent.id} if self.parent else {})


@dataclass(eq=False)
class Issue:
    repo: Any = field(repr=False)
    number: int
    title: str
    body: str | None
    author: str
    state: str = "open"
    id: int = field(default_factory=new_id)
    all_comments: list = field(default_factory=list, repr=False)

    @property
    def url(self):
        return f"{self.repo.url}/issues/{self.number}"

    def comment(self, body, by=MAINTAINER):
        """Writes in the conversation, and returns the Comment."""
        comment = Comment(self, by, body)
        self.all_comments.append(comment)
        comment.announce("created")
        return comment

    def issue_json(self):
        fields = {key: getattr(self, key) for key in ("id", "number", "title", "body", "state")}
        return fields | {"user": user_json(self.author), "html_url": self.url}
