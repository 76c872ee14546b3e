"""The steps of `related_code`: read the edits, ask questions of the repository, and select from the answers."""
