"""Reviewing a change. Start at `pipeline.py`, which runs the files of `stages/` in order."""
