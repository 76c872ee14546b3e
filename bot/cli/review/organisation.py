"""The organisation's policy that `--org-policy` names."""

import json
import os
from pathlib import Path

from bot.changes.scratch import folder_snapshot
from bot.domain.errors import InputError
from bot.policy.organisation import Organisation, read_organisation
from bot.policy.places import ORGANISATION_REPOSITORY, role_of_name


def organisation_in(folder: Path) -> Organisation:
    """It counts as private, since a folder does not say."""
    folder, advice = (
        folder.expanduser(),
        f"Give a checkout of your organisation's {ORGANISATION_REPOSITORY} repository.",
    )
    try:
        names = [path.name for path in folder.iterdir()]
    except OSError as error:
        raise InputError(f"--org-policy {folder}: {error.strerror}. {advice}") from None
    if not any(role_of_name(name) or name.lower() == "review.md" for name in names):
        raise InputError(f"--org-policy {folder}: it has no keeneye.yaml or other policy file at its top. {advice}")
    with folder_snapshot(folder) as snapshot:
        return read_organisation(snapshot, ORGANISATION_REPOSITORY)


def runs_in_public() -> bool:
    """Whether this is a public repository's run of GitHub Actions, whose log anyone can read."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return False
    try:
        return not json.loads(Path(path).read_bytes())["repository"]["private"]
    except (OSError, ValueError, LookupError, TypeError):
        return True
