"""Carries out `keeneye doctor`, which checks everything that a server depends on and changes nothing."""
