"""Works out which team a command speaks for."""

import hashlib
import re
from pathlib import Path

from bot.changes.checkout import Checkout, NotARepositoryError
from bot.changes.git import GitError
from bot.domain.errors import InputError
from bot.policy.locations import is_organisation_repository

# https://host/path, ssh://user@host:22/path and user@host:path; not a folder, which file:// and C:\ name too.
_REMOTE = re.compile(r"(?:(?!file:)[a-z+]+://[^/]+/|[^/:]{2,}:(?!//))(?P<path>[^?#]+)", re.I)
_NAME = re.compile(r"(?!(?:.*/)?\.\.?(?:/|$))[^\s/]{1,140}(?:/[^\s/]{1,140})?")


def team_of(folder: Path, given: str | None) -> str:
    """Returns the team that was given, or else the repository that origin names, or else one named after the folder."""
    if given is not None:
        return checked_team(given)
    try:
        checkout = Checkout.find(folder)
        origin = checkout.settings().get("remote.origin.url", "")
    except NotARepositoryError:
        return _named_after(folder.resolve())
    except GitError as error:
        raise InputError(f"The team is unknown: {str(error).rstrip('.')}. --team names it without git.") from error
    home = checkout.common_dir.parent if checkout.common_dir.name == ".git" else checkout.common_dir
    return team_at(origin) or _named_after(home)


def is_organisation_checkout(path: Path) -> bool:
    """Whether `path` is in a checkout of an organisation's `.keeneye` repository, by its origin or else its folder."""
    try:
        checkout = Checkout.find(path if path.is_dir() else path.parent)
        origin = team_at(checkout.settings().get("remote.origin.url", ""))
    except (InputError, GitError):
        return False
    return is_organisation_repository(origin or checkout.common_dir.parent.name)


def checkout_at(folder: Path) -> Checkout | None:
    try:
        return Checkout.find(folder)
    except (NotARepositoryError, GitError):  # with --team, no git is needed
        return None


def checked_team(name: str) -> str:
    if not (_NAME.fullmatch(name) and name.isprintable()):
        raise InputError(f"{name!r} is not a team's name. Give a repository, such as acme/shop.")
    return name


def team_at(remote_url: str) -> str | None:
    """Returns the OWNER/NAME in a remote's address, if it has one."""
    remote = _REMOTE.match(remote_url.strip())
    steps = remote["path"].strip("/").removesuffix(".git").split("/") if remote else []
    name = "/".join([step for step in steps if step != "_git"][-2:])
    return name if "/" in name and _NAME.fullmatch(name) and name.isprintable() else None


def _named_after(folder: Path) -> str:
    """Returns a local team's name. It includes a digest of the path, so two folders of one name are two teams."""
    name = re.sub(r"[^\w.-]+", "-", folder.name, flags=re.ASCII)[:60]
    return f"local/{name}-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
