"""The data folder, for a command that writes there without opening the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.domain.errors import InputError


def make_data_folder(folder: Path) -> None:
    """For its owner alone. Made in passing, as the parent of something in it, it would be open to every user."""
    with using_data_folder():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def using_data_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The data folder cannot be used: {error}. Check KEENEYE_DATA_DIR.") from error
