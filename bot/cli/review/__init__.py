"""Carries out `keeneye review` and `keeneye pre-push`."""
