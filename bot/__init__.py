"""Keeneye reviews pull requests with Claude and shows its evidence."""
