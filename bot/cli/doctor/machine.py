"""The checks of this machine: git and the disk."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from bot.changes.process import GitError, inherited, stream_git
from bot.cli.doctor.results import Result, Results, failed, ok, warning
from bot.settings import Settings

OLDEST_GIT = (2, 32)  # an older one ignores the variables that configure it and carry its token
GIGABYTE = 10**9
TOO_LITTLE_GB, LITTLE_GB = 0.2, 2


async def git(seconds: float) -> Results:
    needed = "Install git {}.{} or newer.".format(*OLDEST_GIT)
    try:
        said = await asyncio.to_thread(_git_version, seconds)
    except GitError as error:
        yield failed(str(error))
        return
    version = re.search(r"(\d+)\.(\d+)", said)
    if version and (int(version[1]), int(version[2])) >= OLDEST_GIT:
        yield ok(f"{said}.")
    else:
        yield failed(f"{said or 'This git'} is too old.", needed)


def _git_version(seconds: float) -> str:
    with stream_git(["--version"], cwd=Path(os.sep), env=inherited(), timeout=seconds) as output:
        return output.read().decode(errors="replace").strip()


async def disk(settings: Settings) -> Results:
    yield await asyncio.to_thread(_room_in, settings.data_dir)


def _room_in(folder: Path) -> Result:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return failed(
            f"This user cannot write to {folder}.", "Run as its owner, or point KEENEYE_DATA_DIR at another folder."
        )
    free = shutil.disk_usage(nearest).free / GIGABYTE
    said, fix = f"{free:,.1f} GB free for {folder}.", "Free some space, or lower KEENEYE_MIRROR_BUDGET_GB."
    if free < TOO_LITTLE_GB:
        return failed(said, fix)
    return warning(said, fix) if free < LITTLE_GB else ok(said)
