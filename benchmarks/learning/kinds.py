"""The kinds of finding that simulated teams vote on, read from a file whose format `tuning.txt` describes."""

from pathlib import Path
from typing import NamedTuple

from bot.domain.finding import Category

MIN_WORDINGS = {"nit": 8, "bug": 4}


class Wording(NamedTuple):
    title: str
    explanation: str
    code: str


class Kind(NamedTuple):
    name: str
    category: Category
    nit: bool
    """Whether a team may dislike it."""
    wordings: tuple[Wording, ...]
    reasons: tuple[str, ...]
    """What a maintainer who dislikes it might say."""
    near: str = ""
    """The nit that it is easily taken for."""
    folder: str = ""
    """A team that dislikes it does so only here, and wants it everywhere else."""


def read_kinds(path: Path) -> list[Kind]:
    """Raises ValueError, naming the heading of a section that is malformed."""
    kinds = []
    for section in f"\n{path.read_text(encoding='utf-8-sig')}".split("\n== ")[1:]:
        heading, *lines = (line.strip() for line in section.splitlines() if line.strip() and line[0] != "#")
        try:
            kinds.append(_kind(heading, lines))
        except ValueError as error:
            raise ValueError(f"{path}, under `== {heading}`: {error}") from None
    nits = {kind.name for kind in kinds if kind.nit}
    if unknown := {kind.near for kind in kinds if kind.near} - nits:
        raise ValueError(f"{path}: near={min(unknown)} names no nit")
    return kinds


def _kind(heading: str, lines: list[str]) -> Kind:
    label, category, name, *rest = heading.split()
    options = dict(option.partition("=")[::2] for option in rest)
    if label not in MIN_WORDINGS or options.keys() - {"folder" if label == "nit" else "near"}:
        raise ValueError("write `nit CATEGORY NAME [folder=FOLDER/]` or `bug CATEGORY NAME [near=NIT]`")
    findings = [line.split(" | ", 2) for line in lines if not line.startswith("> ")]
    if len(findings) < MIN_WORDINGS[label] or any(len(parts) < 3 for parts in findings):
        raise ValueError(f"write at least {MIN_WORDINGS[label]} findings, each as `title | explanation | code`")
    reasons = tuple(line[2:] for line in lines if line.startswith("> "))
    folder = f"{options['folder'].strip('/')}/" if "folder" in options else ""
    wordings = tuple(Wording(*parts) for parts in findings)
    return Kind(name, Category(category), label == "nit", wordings, reasons, options.get("near", ""), folder)
