"""What the model is shown before it asks for anything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.changes.change import FileChange
from bot.changes.snapshot import Kind
from bot.learning.exemplars import pick_exemplars
from bot.llm.conversation import Prefix
from bot.llm.prompts import render
from bot.policy.config import Effort
from bot.policy.exemplars import Exemplar, ExemplarType
from bot.review.batches import plan_batches
from bot.review.effort import BACKTEST, STRATEGIES, Strategy
from bot.review.listing import marked, numbered
from bot.review.masks import Masks
from bot.review.preprocess import Prepared
from bot.review.subject import Subject
from bot.review.widening import widen
from bot.structure.dependencies import uses_of
from bot.structure.excerpt import Excerpt
from bot.structure.lock_files import is_lock_file
from bot.structure.related import related_code

# For each batch. From three batches on they get half, since a large change must not drown in its context.
WIDENING_TOKENS = 10_000
RELATED_TOKENS = 5_000


@dataclass(frozen=True)
class Part:
    """A batch's place in the change, and the code that it is shown."""

    number: int
    count: int
    widened: Sequence[FileChange]
    related: Sequence[Excerpt]
    withheld: frozenset[str] = frozenset()
    """Paths of which it is shown nothing."""


@dataclass(frozen=True)
class Batch:
    files: tuple[FileChange, ...]
    prefix: Prefix
    strategy: Strategy
    part: Part

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(file.path for file in self.files))


def prepare_batches(subject: Subject, prepared: Prepared, masks: Masks) -> list[Batch]:
    """With nothing new to read there is still one batch, without files, in which earlier findings can be checked."""
    config, fresh = subject.policy.config, _with_lock_files_summarised(subject, prepared)
    efforts = [[file for file in fresh if config.effort_for(file) is effort] for effort in reversed(Effort)]
    planned = [batch for files in efforts for batch in plan_batches(files)]
    # Files that were taken back come first: a review that stops short of one has stalled.
    planned.sort(key=lambda files: all(file.path in subject.change.by_path for file in files))
    divisor = 1 if len(planned) < 3 else 2
    parts_of = Counter(file.path for files in planned for file in files)
    split = {path for path, parts in parts_of.items() if parts > 1}
    widened = [widen(files, subject.change.head, WIDENING_TOKENS // divisor, split) for files in planned]
    related = related_code(subject.change, widened, [RELATED_TOKENS // divisor] * len(planned)) if planned else []
    exemplars = pick_exemplars(subject.policy.exemplars, prepared.reviewed)
    system = render("system", exemplars=[each for each in exemplars if not is_for_checking(each)])
    change = _change(subject, prepared)
    batches = []
    parts = list(zip(planned, widened, related, strict=True)) or [([], [], [])]
    for number, (files, shown, excerpts) in enumerate(parts, 1):
        part = Part(number, len(planned), shown, excerpts)
        text = _batch(files, part, subject, prepared, masks)
        effort = config.effort_for(files[0]) if files else _effort_to_recheck(subject, prepared)
        strategy = BACKTEST if subject.rules_on_trial else STRATEGIES[effort]
        batches.append(Batch(tuple(files), Prefix(system, change, text), strategy, part))
    return batches


def halve(batch: Batch, subject: Subject, prepared: Prepared, masks: Masks) -> list[Batch]:
    """Splits a batch of several files in two. Neither half is shown the other's files, even as related code."""
    paths, count = batch.paths, batch.part.count + 1
    middle, halves = len(paths) // 2, []
    for number, others in ((batch.part.number, paths[middle:]), (count, paths[:middle])):
        part = replace(batch.part, number=number, count=count, withheld=batch.part.withheld.union(others))
        files = tuple(file for file in batch.files if file.path not in others)
        prefix = replace(batch.prefix, batch=_batch(files, part, subject, prepared, masks))
        halves.append(Batch(files, prefix, batch.strategy, part))
    return halves


def _with_lock_files_summarised(subject: Subject, prepared: Prepared) -> list[FileChange]:
    """What the finder has to read, with each lock file once and without its lines."""
    locks = dict.fromkeys(file.path for file in prepared.fresh if file.path in prepared.packages)
    others = [
        file
        for file in prepared.fresh
        if file.path not in locks and (file.path in subject.change.by_path or not is_lock_file(file.path))
    ]
    return others + [replace(subject.change.by_path[path], hunks=()) for path in locks]


def _effort_to_recheck(subject: Subject, prepared: Prepared) -> Effort:
    config = subject.policy.config
    return max(map(config.effort_for, prepared.reviewed), key=list(Effort).index, default=config.effort)


def is_for_checking(exemplar: Exemplar) -> bool:
    """Whether only the meta-review is shown it. Built-in false positives would teach the finder to keep quiet."""
    return exemplar.builtin and exemplar.type is ExemplarType.FALSE_POSITIVE


def _batch(files: Sequence[FileChange], part: Part, subject: Subject, prepared: Prepared, masks: Masks) -> str:
    reasons = prepared.reasons.about(files)
    packages = {file.path: prepared.packages[file.path] for file in files if file.path in prepared.packages}
    uses = [use for path, changes in packages.items() for use in uses_of(subject.change, path, changes)]
    excerpts = {*reasons.with_definitions(part.related, subject.change.head), *uses}
    return render(
        "batch",
        files=[masks.diff(file) for file in part.widened if file.path not in part.withheld],
        excerpts=sorted(
            (masks.excerpt(excerpt) for excerpt in excerpts if excerpt.path not in part.withheld),
            key=lambda excerpt: (excerpt.path, excerpt.start, excerpt.end, excerpt.why),
        ),
        packages=packages,
        number=part.number,
        count=part.count,
        later=bool(subject.earlier.patches),
        reasons=reasons,
        numbered=numbered,
        marked=marked,
    )


def _change(subject: Subject, prepared: Prepared) -> str:
    return render(
        "change",
        structural=prepared.structural,
        detected=prepared.detected,
        ci=prepared.ci,
        instructions=subject.policy.instructions,
        pitfalls=prepared.pitfalls,
        intent=subject.intent,
        files=prepared.reviewed,
        skipped=prepared.skipped,
        submodules=[path for path, entry in subject.change.head.entries.items() if entry.kind is Kind.SUBMODULE],
        earlier=subject.earlier,
    )
