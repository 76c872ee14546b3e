"""The CI boundary: which tools CI runs on which changed files, read from the repository without running any."""
