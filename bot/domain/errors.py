"""Errors whose message is written for the person who reads it."""


class InputError(Exception):
    """Something that the user can fix. The message names the cause and the fix."""
