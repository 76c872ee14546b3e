"""Which lines of a file are only comment."""

from bot.structure.paths import Role, role_of
from bot.structure.source import Source


def comment_lines(path: str, content: bytes) -> set[int]:
    """The numbers, from 1, of the lines that hold a comment or a docstring and nothing else."""
    return set() if role_of(path) is Role.PROSE else Source(path, content).comment_lines()
