"""Measuring reviews on real bugs: a corpus, runs over it, and their scores."""
