"""Carries out `keeneye pre-push`: reviews each ref of a push, and says why the push is stopped."""

import os
import sys
from dataclasses import dataclass, replace

from bot.changes.checkout import Checkout
from bot.changes.git import is_object_id
from bot.cli.commands.review import ReviewOptions
from bot.cli.console import tell
from bot.cli.review.run import EXIT_CODES, run_review
from bot.domain.errors import BAD_INPUT, InputError
from bot.domain.report import Verdict

_CAUSES = {
    EXIT_CODES[Verdict.FAIL]: "has a finding that reaches the gate. Fix it, or rate it if it is wrong.",
    EXIT_CODES[Verdict.INCOMPLETE]: "was not fully reviewed, for the reason above. After an outage, push again later.",
    BAD_INPUT: "could not be reviewed, for the reason above.",
}


@dataclass(frozen=True)
class PushedRef:
    """One line of what git gives the hook. An id is all zeros where the ref does not exist."""

    local_ref: str
    local_id: str
    remote_ref: str
    remote_id: str

    @property
    def is_tag(self) -> bool:
        return self.remote_ref.startswith("refs/tags/")

    @property
    def may_hold_code(self) -> bool:
        """Whether it can bring code, which a deletion and notes cannot."""
        return set(self.local_id) != {"0"} and not self.remote_ref.startswith("refs/notes/")


def run_hook(remote: str, options: ReviewOptions) -> int:
    checkout = Checkout.find(options.repo)
    seen: set[str] = set()
    stopped: dict[str, int] = {}
    for ref in sorted(_pushed_refs(), key=lambda ref: ref.is_tag):
        commit = checkout.commit(ref.local_id) or ref.local_id
        if not ref.may_hold_code or (ref.is_tag and checkout.is_on_remote(commit, remote)):
            tell(f"Keeneye: {ref.remote_ref} brings no new code, so it is not reviewed.")
        elif commit not in seen:
            seen.add(commit)
            if status := _review(ref, commit, remote, checkout, options):
                stopped[ref.remote_ref] = status
    for name, status in stopped.items():
        tell(f"Keeneye stopped the push: {name} {_CAUSES[status]}")
    if stopped:
        tell("To push anyway: git push --no-verify")
    return min(stopped.values(), default=0)


def _pushed_refs() -> list[PushedRef]:
    """Returns the refs that git gave the hook. pre-commit reads those itself, and passes on the first in variables."""
    env = os.environ
    if local := env.get("PRE_COMMIT_LOCAL_BRANCH"):
        new, old = env.get("PRE_COMMIT_TO_REF", local), env.get("PRE_COMMIT_FROM_REF", "")
        return [PushedRef(local, new, env.get("PRE_COMMIT_REMOTE_BRANCH", local), old)]
    if not sys.stdin.isatty():
        lines = [line.rsplit(" ", 3) for line in os.fsdecode(sys.stdin.buffer.read()).split("\n") if line]
        if all(len(fields) == 4 and is_object_id(fields[1]) for fields in lines):
            return [PushedRef(*fields) for fields in lines]
    raise InputError(
        "pre-push reads the refs that git gives its hook. To review a branch yourself, run `keeneye review`."
    )


def _review(ref: PushedRef, commit: str, remote: str, checkout: Checkout, options: ReviewOptions) -> int:
    # By its name, since ratings dismiss findings on a branch.
    name = ref.local_ref.removeprefix("refs/heads/")
    head = name if checkout.commit(name) == commit else commit
    try:
        return run_review(replace(options, head=head, base=options.base or _base(ref, remote, checkout)))
    except InputError as error:
        tell(f"keeneye: {error}")
        return BAD_INPUT


def _base(ref: PushedRef, remote: str, checkout: Checkout) -> str:
    """Returns what to compare with. It is never a local branch, whose unpushed commits would then leave unread."""
    defaults = (f"{name}/{branch}" for name in (remote, "origin") for branch in ("HEAD", "main", "master"))
    base = next((name for name in defaults if checkout.commit(f"refs/remotes/{name}")), ref.remote_id)
    if not checkout.commit(base):
        raise InputError(
            f"No default branch of {remote} is known to compare with. "
            "Fetch it and run `git remote set-head REMOTE -a`, or give the hook --base."
        )
    return base
