"""What the model is shown before it asks for anything."""

from dataclasses import dataclass

from bot.calibration.exemplars import pick_exemplars
from bot.changes.change import FileChange
from bot.changes.snapshot import Kind
from bot.llm.conversation import Prefix
from bot.llm.prompts import render
from bot.review.batches import plan_batches, tokens
from bot.review.listing import marked, numbered
from bot.review.preprocess import Prepared
from bot.review.subject import Subject
from bot.structure.related import related_code

# A one-line change still needs its function and its callers, and a large one must not drown in them.
RELATED_TOKENS_LEAST, RELATED_TOKENS_MOST = 8_000, 16_000
RELATED_TOKENS_SHARED = 36_000  # by all batches, though none gets less than the least


@dataclass(frozen=True)
class Batch:
    files: tuple[FileChange, ...]
    prefix: Prefix


def prepare_batches(subject: Subject, prepared: Prepared) -> list[Batch]:
    """With nothing new to read there is still one batch, without files, in which earlier findings can be checked."""
    planned = plan_batches(prepared.fresh)
    # Files that were taken back come first: a review that stops short of one has stalled.
    planned.sort(key=lambda files: all(file.path in subject.change.by_path for file in files))
    most = max(RELATED_TOKENS_LEAST, min(RELATED_TOKENS_MOST, RELATED_TOKENS_SHARED // max(len(planned), 1)))
    budgets = [min(most, RELATED_TOKENS_LEAST + int(sum(map(tokens, files)))) for files in planned]
    related = related_code(subject.change, planned, budgets) if planned else []
    system = render("system", exemplars=pick_exemplars(subject.policy.exemplars, prepared.reviewed))
    change = _change(subject, prepared)
    batches = []
    for number, (files, excerpts) in enumerate(list(zip(planned, related, strict=True)) or [([], [])], 1):
        text = render(
            "batch",
            files=files,
            excerpts=sorted(excerpts, key=lambda excerpt: (excerpt.path, excerpt.start)),
            number=number,
            count=len(planned),
            later=bool(subject.earlier.patches),
            numbered=numbered,
            marked=marked,
        )
        batches.append(Batch(tuple(files), Prefix(system, change, text)))
    return batches


def _change(subject: Subject, prepared: Prepared) -> str:
    return render(
        "change",
        structural=prepared.structural,
        ci=prepared.ci,
        instructions=subject.policy.instructions,
        pitfalls=prepared.pitfalls,
        intent=subject.intent,
        files=prepared.reviewed,
        skipped=prepared.skipped,
        submodules=[path for path, entry in subject.change.head.entries.items() if entry.kind is Kind.SUBMODULE],
        earlier=subject.earlier,
    )
