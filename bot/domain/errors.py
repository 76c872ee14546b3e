"""Errors whose message is written for the person who reads it."""

BAD_INPUT = 2
"""The exit code for an InputError."""


class InputError(Exception):
    """Something that the user can fix. The message names the cause and the fix."""


def unwrap_group(error: Exception) -> Exception:
    """Returns the first error inside a task group's ExceptionGroup, or any other error as it is."""
    return unwrap_group(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
