"""BM25 over documents that are already split into terms."""

import logging
from collections.abc import Iterable


class Ranking:
    def __init__(self, documents: list[list[str]]) -> None:
        # With numpy, it is too slow to import for the reviews that rank nothing.
        import bm25s  # type: ignore[import-untyped]

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG
        self._index = bm25s.BM25()
        self._index.index(documents, show_progress=False)

    def scores(self, query: Iterable[str]) -> list[float]:
        """One for each document, and 0 for a document that has none of the terms."""
        known = self._index.get_tokens_ids(sorted(query))  # sorted, so that every process rounds the sums alike
        scores: list[float] = self._index.get_scores_from_ids(known).tolist()
        return scores
