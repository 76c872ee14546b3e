"""Builds what the model is shown of each batch before it asks for anything.

Hunks are widened to the rest of their file, since a person would read the file and not only its diff.
"""

import sys
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.changes.change import DiffLine, FileChange, Hunk
from bot.changes.snapshot import EntryKind, Snapshot, decode, read_each, split_lines
from bot.learning.retrieval import pick_exemplars
from bot.llm.conversation import PromptPrefix
from bot.llm.prompts import render
from bot.policy.config import Effort
from bot.policy.exemplars import Exemplar, ExemplarType
from bot.review.batches import BACKTEST_STRATEGY, STRATEGIES, Strategy, diff_tokens, plan_batches
from bot.review.inputs import Preprocessed, ReviewInput
from bot.review.listing import Masks, marked, numbered
from bot.structure.dependencies import is_lock_file, uses_of
from bot.structure.outline import Excerpt, line_ranges
from bot.structure.paths import FileRole, role_of
from bot.structure.related import related_code

MARGINS = (15, 50, sys.maxsize)
"""Lines of context. Every file gets one margin before any gets the next."""

# For each batch. From three batches on they get half, since a large change must not drown in its context.
WIDENING_TOKENS = 10_000
RELATED_TOKENS = 5_000


@dataclass(frozen=True)
class BatchContext:
    """A batch's place in the change, and the code that it is shown."""

    number: int
    count: int
    widened: Sequence[FileChange]
    related: Sequence[Excerpt]
    withheld: frozenset[str] = frozenset()
    """Paths of which it is shown nothing."""


@dataclass(frozen=True)
class ReviewBatch:
    files: tuple[FileChange, ...]
    prefix: PromptPrefix
    strategy: Strategy
    context: BatchContext

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(file.path for file in self.files))


def prepare_batches(inputs: ReviewInput, preprocessed: Preprocessed, masks: Masks) -> list[ReviewBatch]:
    """Plans the batches, and renders the prefix of each.

    With nothing new to read there is still one batch, without files, in which earlier findings can be checked.
    """
    config, fresh = inputs.policy.config, _with_lock_files_summarised(inputs, preprocessed)
    efforts = [[file for file in fresh if config.effort_for(file) is effort] for effort in reversed(Effort)]
    planned = [batch for files in efforts for batch in plan_batches(files)]
    # Files that were taken back come first: a review that stops short of one has stalled.
    planned.sort(key=lambda files: all(file.path in inputs.change.by_path for file in files))
    divisor = 1 if len(planned) < 3 else 2
    parts_of = Counter(file.path for files in planned for file in files)
    split = {path for path, parts in parts_of.items() if parts > 1}
    widened = [_widen(files, inputs.change.head, WIDENING_TOKENS // divisor, split) for files in planned]
    related = related_code(inputs.change, widened, [RELATED_TOKENS // divisor] * len(planned)) if planned else []
    exemplars = pick_exemplars(inputs.policy.exemplars, preprocessed.reviewed)
    system = render("system", exemplars=[each for each in exemplars if not is_for_checking(each)])
    change = _render_change(inputs, preprocessed)
    batches = []
    parts = list(zip(planned, widened, related, strict=True)) or [([], [], [])]
    for number, (files, shown, excerpts) in enumerate(parts, 1):
        context = BatchContext(number, len(planned), shown, excerpts)
        text = _render_batch(files, context, inputs, preprocessed, masks)
        effort = config.effort_for(files[0]) if files else _effort_to_recheck(inputs, preprocessed)
        strategy = BACKTEST_STRATEGY if inputs.backtest_rules else STRATEGIES[effort]
        batches.append(ReviewBatch(tuple(files), PromptPrefix(system, change, text), strategy, context))
    return batches


def halve_batch(batch: ReviewBatch, inputs: ReviewInput, preprocessed: Preprocessed, masks: Masks) -> list[ReviewBatch]:
    """Splits a batch of several files in two. Neither half is shown the other's files, even as related code."""
    paths, count = batch.paths, batch.context.count + 1
    middle, halves = len(paths) // 2, []
    for number, others in ((batch.context.number, paths[middle:]), (count, paths[:middle])):
        context = replace(batch.context, number=number, count=count, withheld=batch.context.withheld.union(others))
        files = tuple(file for file in batch.files if file.path not in others)
        prefix = replace(batch.prefix, batch=_render_batch(files, context, inputs, preprocessed, masks))
        halves.append(ReviewBatch(files, prefix, batch.strategy, context))
    return halves


def is_for_checking(exemplar: Exemplar) -> bool:
    """Whether only the meta-review is shown it. Built-in false positives would teach the finder to keep quiet."""
    return exemplar.builtin and exemplar.type is ExemplarType.FALSE_POSITIVE


def _with_lock_files_summarised(inputs: ReviewInput, preprocessed: Preprocessed) -> list[FileChange]:
    """Returns what the finder has to read, with each lock file once and without its lines."""
    locks = dict.fromkeys(file.path for file in preprocessed.fresh if file.path in preprocessed.packages)
    others = [
        file
        for file in preprocessed.fresh
        if file.path not in locks and (file.path in inputs.change.by_path or not is_lock_file(file.path))
    ]
    return others + [replace(inputs.change.by_path[path], hunks=()) for path in locks]


def _effort_to_recheck(inputs: ReviewInput, preprocessed: Preprocessed) -> Effort:
    config = inputs.policy.config
    return max(map(config.effort_for, preprocessed.reviewed), key=list(Effort).index, default=config.effort)


def _render_change(inputs: ReviewInput, preprocessed: Preprocessed) -> str:
    return render(
        "change",
        structural=preprocessed.structural,
        detected=preprocessed.detected,
        ci=preprocessed.ci,
        instructions=inputs.policy.instructions,
        pitfalls=preprocessed.pitfalls,
        intent=inputs.intent,
        files=preprocessed.reviewed,
        skipped=preprocessed.skipped,
        submodules=[path for path, entry in inputs.change.head.entries.items() if entry.kind is EntryKind.SUBMODULE],
        earlier=inputs.prior,
    )


def _render_batch(
    files: Sequence[FileChange], context: BatchContext, inputs: ReviewInput, preprocessed: Preprocessed, masks: Masks
) -> str:
    reasons = preprocessed.reasons.about(files)
    packages = {file.path: preprocessed.packages[file.path] for file in files if file.path in preprocessed.packages}
    uses = [use for path, changes in packages.items() for use in uses_of(inputs.change, path, changes)]
    excerpts = {*reasons.with_definitions(context.related, inputs.change.head), *uses}
    masks.load([file.path for file in context.widened] + [excerpt.path for excerpt in excerpts])
    return render(
        "batch",
        files=[masks.diff(file) for file in context.widened if file.path not in context.withheld],
        excerpts=sorted(
            (masks.excerpt(excerpt) for excerpt in excerpts if excerpt.path not in context.withheld),
            key=lambda excerpt: (excerpt.path, excerpt.start, excerpt.end, excerpt.why),
        ),
        packages=packages,
        number=context.number,
        count=context.count,
        later=bool(inputs.prior.patches),
        reasons=reasons,
        numbered=numbered,
        marked=marked,
    )


def _widen(
    files: Sequence[FileChange], head: Snapshot, budget_tokens: float, split: Container[str]
) -> list[FileChange]:
    """Adds as much unchanged text to the files' hunks as the budget allows, up to the whole file.

    One that is `split` into several parts stays as it is, or the other parts' changes would pass for unchanged text.
    """
    numbers = {file.path: number for number, file in enumerate(files) if file.hunks and file.path not in split}
    texts = ((numbers[path], decode(content or b"")) for path, content in read_each(head, numbers))
    whole = {number: lines for number, text in texts if (lines := _whole_file(files[number], split_lines(text)))}
    widened = list(files)
    for margin in MARGINS:
        wanted = (n for n in whole if margin == MARGINS[0] or role_of(files[n].path) is not FileRole.PROSE)
        wider = {number: _with_margin(files[number], whole[number], margin) for number in wanted}
        costs = {number: diff_tokens(file) - diff_tokens(widened[number]) for number, file in wider.items()}
        for number in sorted(costs, key=costs.__getitem__):
            if costs[number] <= budget_tokens:
                widened[number], budget_tokens = wider[number], budget_tokens - costs[number]
    return widened


def _whole_file(file: FileChange, text: Sequence[str]) -> list[DiffLine]:
    """Returns the file's hunks, with the lines before, between and after them as context."""

    def lines() -> Iterator[DiffLine]:
        done = 0
        for hunk in file.hunks:
            numbers = [line.new for line in hunk.lines if line.new] or [done + 1, done]
            yield from (DiffLine(text[n - 1], n, n) for n in range(done + 1, min(numbers[0], len(text) + 1)))
            yield from hunk.lines
            done = numbers[-1]
        yield from (DiffLine(text[n - 1], n, n) for n in range(done + 1, len(text) + 1))

    whole = list(lines()) if text else []
    # A diff that fits no checkout has blank lines in place of those that it does not show.
    return whole if sum(bool(line.text) for line in whole) > sum(bool(line.text) for line in file.lines) else []


def _with_margin(file: FileChange, whole: Sequence[DiffLine], margin: int) -> FileChange:
    changed = {index for index, line in enumerate(whole) if line.added or line.removed}
    sections = {line: hunk.section for hunk in file.hunks for line in hunk.lines}
    hunks = (
        Hunk(tuple(whole[max(0, first - margin) : last + margin + 1]), sections[whole[first]] if first > margin else "")
        for first, last in line_ranges(changed, gap=2 * margin)
    )
    return replace(file, hunks=tuple(hunks))
