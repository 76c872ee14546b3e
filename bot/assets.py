"""Files that ship with Keeneye: prompts, exemplars, the App manifest and the command."""

import shlex
import shutil
import sys
from pathlib import Path


def asset(name: str) -> Path:
    """Returns the path of a shipped file. A wheel has them inside the package, and a checkout at its top level."""
    package = Path(__file__).parent
    bundled = package / "_assets"
    return (bundled if bundled.is_dir() else package.parent) / name


def command(arguments: str) -> str:
    """Returns what to type to run this Keeneye, for advice. `scripts/run` puts it on nobody's PATH."""
    ours, found = Path(sys.executable).with_name("keeneye"), shutil.which("keeneye")
    on_path = found and Path(found).resolve() == ours.resolve()
    return f"{'keeneye' if on_path or not ours.exists() else shlex.quote(str(ours))} {arguments}"
