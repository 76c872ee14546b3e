"""Gathers the code that a reviewer would open beside the diff, before the model asks.

It reads the edits, runs the queries that they raise, and selects the best results that fit each batch's budget.
"""

from collections.abc import Sequence

from bot.changes.change import Change, FileChange
from bot.structure.outline import Excerpt
from bot.structure.related.candidates import RelatedBatch
from bot.structure.related.edits import read_edits
from bot.structure.related.removed_name_uses import add_removed_name_uses
from bot.structure.related.search import run_queries
from bot.structure.related.selection import select


def related_code(
    change: Change, batches: Sequence[Sequence[FileChange]], budget_tokens: Sequence[int]
) -> list[list[Excerpt]]:
    """For each batch, excerpts of the head that fit its budget and do not overlap, the most useful first."""
    gathering = [RelatedBatch(files, budget) for files, budget in zip(batches, budget_tokens, strict=True)]
    with_room = [batch for batch in gathering if batch.budget_tokens > 0]
    add_removed_name_uses(change, with_room)
    questions = []
    for edit in read_edits(change, with_room):
        edit.batch.leads += edit.surroundings()
        questions += edit.questions()
    for question, leads in run_queries(change, questions).items():
        question.batch.leads += leads
    return [select(batch) for batch in gathering]
