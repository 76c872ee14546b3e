"""Which lines of a file are only comment."""

from bot.structure.cache import OUTLINES
from bot.structure.languages import language_of
from bot.structure.paths import Role, role_of
from bot.structure.source import blanked


def comment_lines(path: str, content: bytes) -> set[int]:
    """The numbers, from 1, of the lines that hold a comment or a docstring and nothing else."""
    if role_of(path) is Role.PROSE:
        return set()
    code = blanked(content, OUTLINES.outline(language_of(path), content).comments)
    pairs = zip(content.split(b"\n"), code.split(b"\n"), strict=True)
    return {number for number, (line, left) in enumerate(pairs, 1) if line.strip() and not left.strip()}
