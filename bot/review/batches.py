"""Plans the finder's work: the batches that a change is split into, and what each `effort` spends on one.

A batch is as much as one conversation can read with care. Nothing is ever cut off.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, dirname
from typing import TypeVar

from bot.changes.change import DiffLine, FileChange, Hunk
from bot.domain.finding import Stage
from bot.llm.model import Thinking, Tier
from bot.policy.config import Effort
from bot.structure.classify import risk_score
from bot.structure.paths import is_test

MAX_BATCH_TOKENS = 30_000
CHARACTERS_PER_TOKEN = 4
_TEST_AFFIX = re.compile(r"^test_|_test$|_spec$|Tests?$")

T = TypeVar("T")

EVERY_LENS: Mapping[str, tuple[int, ...]] = {"": ()}
SPLIT_LENSES = {"code": (1, 2, 3), "surroundings": (4, 5, 6, 7, 8, 9)}


@dataclass(frozen=True)
class Strategy:
    finders: Mapping[str, tuple[int, ...]]
    """The conversations that read each batch side by side, with their lenses as the system prompt numbers them."""
    reading_turns: int
    passes: tuple[Stage, ...]
    thinking: Thinking
    """The same in every stage of a batch, because changing it would lose the cached prefix."""
    tier: Tier = Tier.REVIEW


STRATEGIES = {
    Effort.QUICK: Strategy(EVERY_LENS, reading_turns=0, passes=(Stage.FIND,), thinking="low"),
    Effort.STANDARD: Strategy(EVERY_LENS, reading_turns=3, passes=(Stage.FIND, Stage.SWEEP), thinking="medium"),
    Effort.DEEP: Strategy(SPLIT_LENSES, reading_turns=10, passes=(Stage.FIND, Stage.SWEEP), thinking="high"),
}
BACKTEST_STRATEGY = replace(STRATEGIES[Effort.QUICK], tier=Tier.META)


def plan_batches(files: Sequence[FileChange]) -> list[list[FileChange]]:
    """Splits files into batches. Related files stay together, and the riskiest batch comes first."""
    risks = {file.path: risk_score(file) for file in files}
    families = sorted(_families(files), key=lambda family: -max(risks[file.path] for file in family))
    folders: dict[str, list[list[FileChange]]] = {}
    for family in families:
        folders.setdefault(dirname(family[0].path), []).append(family)
    pieces = [
        piece
        for folder in folders.values()
        for family in folder
        for piece in _pack((part for file in family for part in _split(file)), diff_tokens)
    ]
    batches = [[file for piece in batch for file in piece] for batch in _pack(pieces, _total)]
    return sorted(batches, key=lambda batch: -max(risks[file.path] for file in batch))


def diff_tokens(file: FileChange) -> float:
    return len(file.path) / CHARACTERS_PER_TOKEN + sum(map(_line_tokens, file.lines))


def _families(files: Sequence[FileChange]) -> Iterable[list[FileChange]]:
    """Groups each source file with its header and its tests, which may live in another folder."""
    families: dict[tuple[str, str], list[FileChange]] = {}
    homes: dict[str, str] = {}
    for file in sorted(files, key=lambda file: is_test(file.path)):
        name, folder = _TEST_AFFIX.sub("", basename(file.path).partition(".")[0]).strip("_"), dirname(file.path)
        home = homes.setdefault(name, folder)
        families.setdefault((home if is_test(file.path) else folder, name), []).append(file)
    return families.values()


def _split(file: FileChange) -> list[FileChange]:
    if diff_tokens(file) <= MAX_BATCH_TOKENS or not file.hunks:
        return [file]
    hunks = [Hunk(tuple(lines), hunk.section) for hunk in file.hunks for lines in _pack(hunk.lines, _line_tokens)]
    parts = _pack(hunks, lambda hunk: sum(map(_line_tokens, hunk.lines)))
    return [replace(file, hunks=tuple(part)) for part in parts]


def _pack(items: Iterable[T], size: Callable[[T], float]) -> Iterator[list[T]]:
    packed: list[T] = []
    used = 0.0
    for item in items:
        needed = size(item)
        if packed and used + needed > MAX_BATCH_TOKENS:
            yield packed
            packed, used = [], 0
        packed.append(item)
        used += needed
    if packed:
        yield packed


def _total(files: Sequence[FileChange]) -> float:
    return sum(map(diff_tokens, files))


def _line_tokens(line: DiffLine) -> float:
    return len(f"+{line.new or line.old}|{line.text}\n") / CHARACTERS_PER_TOKEN
