"""What the model is shown before it asks for anything."""

from collections import Counter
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
from bot.structure.lock_files import is_lock_file
from bot.structure.related import related_code

# For each batch. From three batches on they get half, since a large change must not drown in its context.
WIDENING_TOKENS = 10_000
RELATED_TOKENS = 5_000


@dataclass(frozen=True)
class Batch:
    files: tuple[FileChange, ...]
    prefix: Prefix
    strategy: Strategy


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
        reasons = prepared.reasons.about(files)
        packages = {file.path: prepared.packages[file.path] for file in files if file.path in prepared.packages}
        uses = [use for path, changes in packages.items() for use in uses_of(subject.change, path, changes)]
        text = render(
            "batch",
            files=list(map(masks.diff, shown)),
            excerpts=sorted(
                map(masks.excerpt, {*reasons.with_definitions(excerpts, subject.change.head), *uses}),
                key=lambda excerpt: (excerpt.path, excerpt.start, excerpt.end, excerpt.why),
            ),
            packages=packages,
            number=number,
            count=len(planned),
            later=bool(subject.earlier.patches),
            reasons=reasons,
            numbered=numbered,
            marked=marked,
        )
        effort = config.effort_for(files[0]) if files else _effort_to_recheck(subject, prepared)
        strategy = BACKTEST if subject.rules_on_trial else STRATEGIES[effort]
        batches.append(Batch(tuple(files), Prefix(system, change, text), strategy))
    return batches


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
