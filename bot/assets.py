"""Files that ship with Keeneye: prompts, exemplars and the App manifest."""

from pathlib import Path


def asset(name: str) -> Path:
    """A wheel carries them inside the package; a checkout has them at its top level."""
    package = Path(__file__).parent
    bundled = package / "_assets"
    return (bundled if bundled.is_dir() else package.parent) / name
