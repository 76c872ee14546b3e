"""Stopping an endless loop for certain."""

import asyncio


def raise_if_cancelled() -> None:
    """A driver can lose a cancellation, so each such loop asks once a turn."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
