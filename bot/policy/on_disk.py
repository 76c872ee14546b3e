"""Checks policy files as they stand on disk, committed or not, inside git or outside it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.changes.local import worktree_snapshot
from bot.changes.snapshot import Snapshot
from bot.domain.errors import InputError
from bot.domain.report import PolicyProblem
from bot.policy.files import PolicyContent, not_a_file, parse_policy_files, policy_kind_by_content, problems_in
from bot.policy.instructions.discovery import instruction_location
from bot.policy.locations import FOLDERS, is_organisation_repository, policy_kind_of_name, policy_paths
from bot.policy.yaml_reader import MAX_BYTES


@dataclass(frozen=True)
class CheckedFile:
    path: str
    """From the current folder, if it is nearby."""
    problems: tuple[PolicyProblem, ...]


def check_paths(paths: list[Path], of_organisation: bool = False) -> list[CheckedFile]:
    """Checks each path, which is a file or a folder laid out like a repository's root."""
    try:
        checked = [file for path in paths or [_nearest_root(Path.cwd())] for file in _check(path, of_organisation)]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path and who may read it."
        ) from error
    return list({file.path: file for file in checked}.values())


def check_checkout(paths: list[Path], find: Callable[[Snapshot], Iterable[PolicyProblem]]) -> list[PolicyProblem]:
    """Returns what `find` notes at or below `paths`. The files are read as git sees them, so only in checkouts."""
    wanted = [_absolute(path) for path in paths if path.is_dir() or _is_instruction_file(path)]
    if not paths:
        wanted = [_nearest_root(Path.cwd())]
    notes = []
    for root in dict.fromkeys(filter(None, map(_checkout_of, wanted))):
        with worktree_snapshot(root) as snapshot:
            notes += [
                note.but(file=_shown(root / note.file))
                for note in find(snapshot)
                if any((root / note.file).is_relative_to(path) for path in wanted)
            ]
    return notes


def _is_instruction_file(path: Path) -> bool:
    file = _absolute(path)
    root = _checkout_of(file)
    return root is not None and instruction_location(file.relative_to(root).as_posix()) is not None


def _nearest_root(start: Path) -> Path:
    """Returns the top of the checkout, or outside git the nearest folder that has policy files."""
    if top := _checkout_of(start):
        return top
    folders = [start, *start.parents]
    return next((_root_for(folder) for folder in folders if os.access(folder, os.R_OK) and _found_in(folder)), start)


def _check(path: Path, of_organisation: bool) -> list[CheckedFile]:
    file = _absolute(path)
    if path.is_dir():
        return _check_repository(_root_for(file), file, of_organisation)
    if _is_instruction_file(path):
        path.lstat()  # prose has no mistakes, but it must be there
        return [CheckedFile(_shown(file), ())]
    if kind := policy_kind_of_name(file.name):
        content = _read(path)
        root = _root_for(file.parent)
        if _is_checkout(root) and (checked := _check_repository(root, file, of_organisation)):
            return checked  # in a checkout, its place can be wrong too
    else:
        content = _read_bytes(path)
        kind = policy_kind_by_content(content)
    of_organisation = of_organisation or is_organisation_repository(file.parent.name)
    return [CheckedFile(_shown(file), problems_in(_shown(file), content, kind, of_organisation))]


def _check_repository(root: Path, only: Path, of_organisation: bool) -> list[CheckedFile]:
    contents = {name: _read(root / name) for name in _found_in(root)}
    problems = parse_policy_files(contents, of_organisation or is_organisation_repository(root.name)).problems
    shown = {name: _shown(root / name) for name in contents if (root / name).is_relative_to(only)}
    return [
        CheckedFile(path, tuple(problem.but(file=path) for problem in problems if problem.file == name))
        for name, path in shown.items()
    ]


def _found_in(root: Path) -> list[str]:
    children = list(root.iterdir())
    folders = [path for path in children if path.name.lower() in FOLDERS and path.is_dir() and not path.is_symlink()]
    files = [*children, *(path for folder in folders for path in folder.iterdir())]
    return policy_paths(path.relative_to(root).as_posix() for path in files if _is_file_or_link(path))


def _is_file_or_link(path: Path) -> bool:
    return policy_kind_of_name(path.name) is not None and (path.is_symlink() or path.is_file())


def _root_for(folder: Path) -> Path:
    return folder.parent if folder.name.lower() in FOLDERS else folder


def _absolute(path: Path) -> Path:
    """Makes the path absolute, without following a link to a file."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _checkout_of(path: Path) -> Path | None:
    return next(filter(_is_checkout, [path, *path.parents]), None)


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def _read(path: Path) -> PolicyContent:
    return not_a_file() if path.is_symlink() else _read_bytes(path)


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _shown(path: Path) -> str:
    here = Path.cwd()
    nearby = path.is_relative_to(here) or here.is_relative_to(_root_for(path.parent))
    return os.path.relpath(path) if nearby else str(path)
