"""A selection from a repository's own history: its fixes, and the commits that their lines are blamed on."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from bot.changes.change import Change, FileChange
from bot.changes.diff import load_change
from bot.changes.git import Git, decode_path
from bot.domain.errors import InputError
from bot.evaluation.corpus import (
    Arm,
    CorpusCase,
    CorpusRepository,
    Defect,
    LineRange,
    Selection,
    after_change,
    case_id,
    defect_id,
    to_ranges,
)
from bot.evaluation.inputs import reversed_fix
from bot.policy.knowledge import SUFFIXES
from bot.structure.languages import language_of
from bot.structure.paths import is_source, is_test

_BLAME_TIMEOUT_SECONDS = 600
_BLAME_RECORD = re.compile(rb"^([0-9a-f]{40,64}) (\d+) \d+.*?^filename ([^\n]*)\n\t", re.MULTILINE | re.DOTALL)

MINED = "mined"
MAX_FIX_FILES, MAX_FIX_LINES = 3, 60
MAX_CHANGE_LINES = 1_500
CREDIT = "Mined from this repository's history by commit title and git blame. Nobody has checked these labels."

_FIX = re.compile(r"\b((bug|hot)?fix(e[sd])?|bug|regression|crash)\b", re.IGNORECASE)
_REFACTOR = re.compile(r"\b(refactor\w*|simplif\w+|clean ?up|tidy)\b", re.IGNORECASE)
_CHORE = re.compile(
    r"\b(typos?|spelling|grammar|doc(s|strings?|umentation)?|readme|changelog|comments?|lint\w*|tests?|flaky|ci|deps"
    r"|chore|style|examples?|mypy|pyright|ruff|flake8|clippy|typing|type[ -](hints?|annotations?)|revert|bump)\b",
    re.IGNORECASE,
)
_PULL_NUMBER = re.compile(r"\s*\(#\d+\)$")


def mine(git: Git, tip: str, repository: CorpusRepository, limit: int, tell: Callable[[str], None]) -> Selection:
    """Selects the latest `limit` usable fixes, their origins, and half as many refactors that none is blamed on."""
    history = {commit.id: commit for commit in _history(git, tip)}
    miner = _Miner(git, repository.name, history)
    fixes = 0
    for commit in history.values():
        if fixes < limit and _FIX.search(commit.title) and not _CHORE.search(commit.title) and miner.add_fix(commit):
            fixes += 1
            tell(f"[{fixes}/{limit}] {commit.id[:8]} {commit.title}")
    if not fixes:
        raise InputError("No commit here is titled as a fix and makes a small change to code. Is the clone shallow?")
    miner.add_refactors(max(1, fixes // 2))
    cases = sorted(miner.cases.values(), key=lambda case: list(Arm).index(case.arm))
    return Selection(version=1, credit=CREDIT, repositories=(repository,), cases=tuple(cases))


@dataclass(frozen=True)
class _HistoryCommit:
    id: str
    parent: str
    title: str


class _Miner:
    def __init__(self, git: Git, name: str, history: dict[str, _HistoryCommit]) -> None:
        self._git = git
        self._name = name
        self._history = history
        self._blamed: set[str] = set()
        self.cases: dict[str, CorpusCase] = {}

    def add_fix(self, fix: _HistoryCommit) -> bool:
        """Adds a fix's cases if it is small enough to point at one defect, and returns whether it is."""
        undone = [file for file in reversed_fix(self._git, fix.parent, fix.id).files if _is_code(file)]
        if len(undone) > MAX_FIX_FILES or _size(undone) > MAX_FIX_LINES:
            return False
        rewritten = [(file.path, line) for file in undone for line in _rewritten_lines(file)]
        if not (places := to_ranges(rewritten or [(file.path, line) for file in undone for line in _gaps(file)])):
            return False
        change = load_change(self._git, fix.parent, fix.id)
        self._add(Arm.PRE_FIX, fix, places[0].file, self._defect(fix, places))
        repaired = [after_change(place, change) for place in places]
        self._add(Arm.REPAIRED, fix, places[0].file, self._defect(fix, repaired))
        if rewritten:  # a fix that only adds lines leaves none to blame
            self._add_origin(fix, rewritten)
        return True

    def add_refactors(self, wanted: int) -> None:
        for commit in self._history.values():
            title = commit.title
            if wanted and _REFACTOR.search(title) and not _FIX.search(title) and commit.id not in self._blamed:
                change = self._reviewable(commit)
                if change and (code := [file for file in change.files if _is_code(file)]):
                    self._add(Arm.CLEAN, commit, code[0].path)
                    wanted -= 1

    def _add_origin(self, fix: _HistoryCommit, lines: list[tuple[str, int]]) -> None:
        origins = _blame(self._git, fix.parent, lines)
        self._blamed |= {origin.commit for origin in origins}
        ((most, share),) = Counter(origin.commit for origin in origins).most_common(1)
        if share * 2 > len(origins) and (commit := self._history.get(most)) and self._reviewable(commit):
            places = to_ranges((origin.file, origin.line) for origin in origins if origin.commit == most)
            self._add(Arm.INTRODUCED, commit, places[0].file, self._defect(fix, places))

    def _reviewable(self, commit: _HistoryCommit) -> Change | None:
        change = load_change(self._git, commit.parent, commit.id)
        return change if _size(change.files) <= MAX_CHANGE_LINES else None

    def _defect(self, fix: _HistoryCommit, places: Sequence[LineRange]) -> Defect:
        return Defect(
            id=defect_id(self._name, fix.id),
            kind="unclassified",
            description=f"Its fix is titled: {_PULL_NUMBER.sub('', fix.title)}",
            labels="mined",
            fixed_by=fix.id,
            places=tuple(places),
        )

    def _add(self, arm: Arm, commit: _HistoryCommit, path: str, *defects: Defect) -> None:
        name, suffix = case_id(self._name, commit.id, arm), PurePosixPath(path).suffix
        self.cases[name] = CorpusCase(
            id=name,
            repository=self._name,
            language=next((language for language, known in SUFFIXES.items() if suffix in known), "other"),
            arm=arm,
            parent=commit.parent,
            commit=commit.id,
            selected_by=MINED,
            defects=(*(self.cases[name].defects if name in self.cases else ()), *defects),
        )


@dataclass(frozen=True)
class BlamedLine:
    """A line, under the path and the number that it had in the commit that wrote it."""

    commit: str
    file: str
    line: int


def _blame(git: Git, commit: str, lines: Iterable[tuple[str, int]]) -> list[BlamedLine]:
    """Finds the commit that wrote each line.

    Follows first parents, so a merged pull request is one commit. Looks through indentation and moved code.
    """
    origins = []
    for path, group in groupby(sorted(lines), key=lambda line: line[0]):
        ranges = (f"-L{line},{line}" for _, line in group)
        options = ("--first-parent", "-w", "-M", "-C", "--line-porcelain", *ranges)
        output = git.run("blame", *options, commit, "--", path, timeout=_BLAME_TIMEOUT_SECONDS)
        origins += [
            BlamedLine(sha.decode(), _unquoted_path(name), int(line))
            for sha, line, name in _BLAME_RECORD.findall(output)
        ]
    return origins


def _unquoted_path(name: bytes) -> str:
    """Decodes a path, which git quotes as C would if it is unusual."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return decode_path(name)


def _history(git: Git, tip: str) -> Iterator[_HistoryCommit]:
    """Yields the commits along first parents, where each is a whole pull request, without the root."""
    for record in git.text("log", "-z", "--first-parent", "--format=%H %P%n%s%n%b", tip, "--").split("\0"):
        ids, subject, body, *_ = *record.split("\n"), "", ""
        if len(parts := ids.split()) > 1:
            title = body if subject.startswith("Merge pull request") and body else subject
            yield _HistoryCommit(parts[0], parts[1], "".join(filter(str.isprintable, title)))


def _is_code(file: FileChange) -> bool:
    return is_source(file.path) and not is_test(file.path)


def _size(files: Sequence[FileChange]) -> int:
    return sum(len(file.added) + len(file.removed) for file in files)


def _rewritten_lines(undone: FileChange) -> list[int]:
    """Returns the lines of the fix's parent that the fix changed or took out."""
    return [line.new for line in undone.added if line.new and _matters(line.text, undone.path)]


def _gaps(undone: FileChange) -> Iterator[int]:
    """Yields the lines of the fix's parent after which the fix added code."""
    position = 1
    for is_gap, run in groupby(undone.lines, key=lambda line: line.removed):
        lines = list(run)
        position = lines[-1].new or position
        if is_gap and undone.kind and any(_matters(line.text, undone.path) for line in lines):
            yield position


def _matters(text: str, path: str) -> bool:
    """Whether a line says where a defect was. Comments, imports and lone brackets only change along with a fix."""
    aside = (*language_of(path).comment_marks, "import ", "from ", "use ", "using ", "#include")
    return re.search(r"\w", text) is not None and not text.lstrip().startswith(aside)
