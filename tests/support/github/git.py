"""What GitHub does with the bare repository behind a Repo."""

import re
from dataclasses import dataclass
from functools import cached_property

from tests.support.repos import BareRepo

STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class GitDirectory(BareRepo):
    def text(self, *arguments):
        return self.git("--literal-pathspecs", *arguments).removesuffix("\n")

    def tip(self, branch):
        return self.text("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}") or None

    def has_commit(self, sha):
        return b" commit " in self.raw("cat-file", "--batch-check", stdin=f"{sha}\n".encode())

    def lines(self, sha, path):
        """Empty if the file is not there."""
        return self.raw("cat-file", "blob", f"{sha}:{path}", check=False).split(b"\n")

    def commit_to(self, ref, parent, files):
        """Points any ref, not only a branch, at a new commit: `parent` with `files` changed."""
        return self.import_commits(ref, [files], [parent] if parent else [])[0]

    def merge(self, ref, ours, theirs):
        """Points `ref` at the merge of two commits that do not conflict. Needs git 2.38."""
        tree = self.text("merge-tree", "--write-tree", ours, theirs)
        sha = self.text("commit-tree", tree, "-p", ours, "-p", theirs, "-m", f"Merge into {ref}")
        self.git("update-ref", ref, sha)
        return sha

    def changed_files(self, base, head, context):
        fields = iter(self.text("diff", "--name-status", "-z", "--find-renames", base, head).split("\0")[:-1])
        for letters in fields:
            old_path = next(fields)
            path = next(fields) if letters[0] == "R" else old_path
            command = ("diff", "--find-renames", f"--unified={context}", base, head, "--", old_path, path)
            yield ChangedFile(STATUSES[letters[0]], path, old_path, self, command)


@dataclass
class ChangedFile:
    status: str
    path: str
    old_path: str
    git: GitDirectory
    command: tuple[str, ...]

    @cached_property
    def patch(self):
        """The hunks without the file's header; empty for a binary file or a bare rename."""
        diff = self.git.text(*self.command)
        first = HUNK.search(diff)
        return diff[first.start() :] if first else ""

    def hunk_of(self, line, side):
        """The number, from 1, of the hunk that shows this line, or None."""
        for number, (old, old_count, new, new_count) in enumerate(HUNK.findall(self.patch), 1):
            start, count = (old, old_count) if side == "LEFT" else (new, new_count)
            if line in range(int(start), int(start) + int(count or 1)):
                return number
        return None
