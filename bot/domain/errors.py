"""Errors whose message is written for the person who reads it."""

BAD_INPUT = 2
"""The exit code for an InputError."""


class InputError(Exception):
    """Something that the user can fix. The message names the cause and the fix."""


def first_of(error: Exception) -> Exception:
    """A task group wraps whatever its tasks raise."""
    return first_of(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
