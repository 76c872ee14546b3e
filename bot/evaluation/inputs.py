"""Turns a case into what the pipeline is given.

Its commits come from the user's clones, which are only read, or from a fetch of just those commits. A pre-fix case
is a fix turned round, without the parts that would give it away.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from bot.changes.change import Change
from bot.changes.checkout import Checkout, NotARepositoryError
from bot.changes.diff import FileVersion, load_change, parse_raw
from bot.changes.fetch import Remote, fetch
from bot.changes.git import Git, GitError
from bot.changes.history import intent_of, merge_base
from bot.changes.scratch import scratch_repository
from bot.changes.snapshot import GitSnapshot
from bot.domain.errors import InputError
from bot.domain.intent import Intent
from bot.domain.phrases import count
from bot.evaluation.corpus import Arm, CorpusCase, CorpusRepository, Selection
from bot.evaluation.reviewbench.cases import PullRequestCase
from bot.evaluation.setting import EvalSetting
from bot.policy import locations
from bot.policy.config import Config
from bot.policy.exemplars import builtin_exemplars
from bot.policy.instructions import load_instructions
from bot.policy.knowledge import builtin_knowledge
from bot.policy.load import Policy
from bot.review.inputs import ReviewInput
from bot.structure.paths import FileRole, is_test, name_of, role_of

_CHANGELOG = re.compile(r"changes|change-?log|history|news|release[-_]?notes", re.IGNORECASE)
_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*\n(?:#\[.*\n)*(?:pub )?mod \w+ \{", re.MULTILINE)


@contextmanager
def open_repositories(
    selection: Selection,
    cases: Sequence[CorpusCase],
    clones: Mapping[str, Path],
    cache: Path,
    tell: Callable[[str], None],
) -> Iterator[dict[str, Git]]:
    """Opens a scratch repository for each one that `cases` need, by name."""
    if unknown := clones.keys() - {repository.name for repository in selection.repositories}:
        raise InputError(f"--clone names {min(unknown)}, which is not a repository of the selection.")
    with ExitStack() as stack:
        opened = {}
        with_history = any(case.arm is Arm.PULL_REQUEST for case in cases)  # for the merge base
        for repository in selection.repositories:
            if commits := _commits([case for case in cases if case.repository == repository.name]):
                folder = clones.get(repository.name) or _fetched(repository, commits, with_history, cache, tell)
                git = opened[repository.name] = stack.enter_context(scratch_repository(open_clone(folder)))
                if missing := _missing(git, commits, with_history):
                    raise InputError(f"{folder} lacks {missing[0]} of {repository.name}, or its parent. Fetch it.")
        yield opened


def open_clone(folder: Path) -> Checkout:
    try:
        if folder.is_dir():
            return Checkout.find(folder)
    except NotARepositoryError:
        pass
    except GitError as error:
        raise InputError(str(error)) from error
    raise InputError(f"{folder} is not a git repository. Give the folder of a clone, bare or not.")


def change_of(git: Git, case: CorpusCase) -> Change:
    if case.arm is Arm.PULL_REQUEST:
        if not (fork := merge_base(git, case.parent, [case.commit])):
            raise InputError(f"The base and head of {case.id} have no commit in common. Use a clone with its history.")
        return load_change(git, fork, case.commit)
    return (reversed_fix if case.arm is Arm.PRE_FIX else load_change)(git, case.parent, case.commit)


def review_input_of(git: Git, case: CorpusCase, change: Change, setting: EvalSetting, branch: str) -> ReviewInput:
    """Builds the pipeline's input for a case.

    The setting alone is the policy. CI and the team's instructions are as they were before the commit.
    """
    trusted = GitSnapshot(git, case.parent)
    policy = Policy(
        config=Config(effort=setting.effort, knowledge=setting.retrieval),
        exemplars=builtin_exemplars(),
        knowledge=builtin_knowledge() if setting.retrieval else (),
        instructions=load_instructions(trusted, list(change.by_path)),
    )
    return ReviewInput(change, trusted, policy, branch, _intent(git, case))


def reversed_fix(git: Git, parent: str, fix: str) -> Change:
    """Returns the change that undoes a fix.

    The head is the fix's parent, so nothing that the fix added can be read. The base has only the fix's code.
    """
    changed = parse_raw(git.run("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", parent, fix))
    with TemporaryDirectory(dir=git.git_dir) as folder:
        (objects := Path(folder, "objects")).mkdir()
        indexed = git.using(env={"GIT_INDEX_FILE": str(Path(folder, "index"))})
        # Asked to write an object that a borrowed clone has, git would touch that clone's file instead.
        apart = indexed.using(env={"GIT_OBJECT_DIRECTORY": str(objects)})
        indexed.run("read-tree", parent)
        apart.run("update-index", "-z", "--index-info", stdin="".join(_code_entries(git, apart, changed)).encode())
        base = apart.text("write-tree", "--missing-ok")
        for written in list(objects.glob("??/*")):
            (target := git.git_dir / written.relative_to(folder)).parent.mkdir(exist_ok=True)
            written.replace(target)
    return load_change(git, base, parent)


def _commits(cases: Sequence[CorpusCase]) -> list[str]:
    """Returns the commits that the cases need.

    The judge sees the fix of a mined defect, whose description says little.
    """
    fixes = {each.fixed_by for case in cases for each in case.defects if each.labels == "mined" and each.fixed_by}
    bases = {case.parent for case in cases if case.arm is Arm.PULL_REQUEST}
    return sorted({case.commit for case in cases} | fixes | bases)


def _missing(git: Git, commits: Sequence[str], with_history: bool) -> list[str]:
    """Returns the commits that are not there. Without its history, a commit is needed with its parent."""
    asked = "".join(f"{commit}^{0 if with_history else 1}\n" for commit in commits).encode()
    answers = git.text("cat-file", "--batch-check=%(objecttype)", stdin=asked).split("\n")
    return [commit for commit, answer in zip(commits, answers, strict=True) if answer != "commit"]


def _fetched(
    repository: CorpusRepository, commits: Sequence[str], with_history: bool, cache: Path, tell: Callable[[str], None]
) -> Path:
    hint = f"Give a clone of your own with --clone {repository.name}=PATH."
    if not repository.url:
        raise InputError(f"The selection has no address for {repository.name}. {hint}")
    folder = cache / (hashlib.sha256(repository.url.encode()).hexdigest()[:16] + "-history" * with_history)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        git = Git.create(folder)
        if missing := _missing(git, commits, with_history):
            tell(f"Fetching {count(len(missing), 'commit')} of {repository.name}…")
            # A commit that is here already would lose its own parent by being the parent of a new one, so all are
            # asked for. Git does not ask for a commit whose ref is up to date, so they are named without one.
            refspecs = [*commits, *(f"{sha}:refs/cases/{sha}" for sha in missing)]
            try:
                fetch(git, Remote(repository.url), refspecs, [] if with_history else ["--depth=2"])
            except GitError as error:
                raise InputError(f"{repository.name} could not be fetched ({error}). {hint}") from error
    return folder


def _gives_away(path: str) -> bool:
    """Whether a file may describe the bug that a fix repairs: a test, a changelog, documentation or review policy."""
    role = role_of(path)
    is_changelog = role is not FileRole.SOURCE and _CHANGELOG.match(name_of(path)) is not None
    return is_test(path) or role is FileRole.PROSE or is_changelog or locations.policy_kind_of(path) is not None


def _code_entries(git: Git, writer: Git, changed: list[tuple[FileVersion | None, FileVersion | None]]) -> Iterator[str]:
    for old, new in changed:
        if new and not _gives_away(new.path):
            blob = new.blob_id
            if new.path.endswith(".rs"):
                blob = writer.text("hash-object", "-w", "--stdin", stdin=_with_old_inline_tests(git, old, new))
            yield f"{new.mode} {blob}\t{new.path}\0"
        elif old and not _gives_away(old.path):
            yield f"0 {old.blob_id}\t{old.path}\0"


def _with_old_inline_tests(git: Git, old: FileVersion | None, new: FileVersion) -> bytes:
    """Returns a Rust file's new code with its old unit tests, which Rust keeps at the end of the file."""
    code, _ = _code_and_tests(git, new)
    _, tests = _code_and_tests(git, old) if old else (b"", b"")
    return code + tests


def _code_and_tests(git: Git, version: FileVersion) -> tuple[bytes, bytes]:
    content = git.run("cat-file", "blob", version.blob_id)
    start = found.start() if (found := _RUST_TESTS.search(content)) else len(content)
    return content[:start], content[start:]


def _intent(git: Git, case: CorpusCase) -> Intent:
    if isinstance(case, PullRequestCase):
        return case.intent
    return Intent() if case.arm is Arm.PRE_FIX else intent_of([git.text("log", "-1", "--format=%B", case.commit)])
