"""Gathers the code that a reviewer would open beside the diff, before the model asks.

It reads the edits, runs the queries that they raise, and selects the best results that fit each batch's budget.
"""

from collections.abc import Sequence

from bot.changes.change import Change, FileChange
from bot.structure.outline import Excerpt
from bot.structure.related.edits import read_edits
from bot.structure.related.excerpts import RelatedBatch, select
from bot.structure.related.queries import run_queries
from bot.structure.related.removed_names import add_removed_name_uses


def related_code(
    change: Change, batches: Sequence[Sequence[FileChange]], budget_tokens: Sequence[int]
) -> list[list[Excerpt]]:
    """Returns, for each batch, excerpts of the head that fit its budget and do not overlap, the best first."""
    all_batches = [RelatedBatch(files, budget) for files, budget in zip(batches, budget_tokens, strict=True)]
    with_room = [batch for batch in all_batches if batch.budget_tokens > 0]
    add_removed_name_uses(change, with_room)
    queries = []
    for edit in read_edits(change, with_room):
        edit.batch.candidates += edit.surroundings()
        queries += edit.queries()
    for query, candidates in run_queries(change, queries).items():
        query.batch.candidates += candidates
    return [select(batch) for batch in all_batches]
