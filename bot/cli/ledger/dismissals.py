"""The findings that were rated down on this machine, each of which no longer gates on its branch."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bot.atomic import write_atomically
from bot.cli.data_folder import using_data_folder
from bot.domain.finding import Finding


class Dismissal(BaseModel, frozen=True):
    branch: str
    finding: Finding
    verdict: str
    reason: str | None

    @property
    def explanation(self) -> str:
        return f"Rated {self.verdict} on this branch{f': {self.reason}' if self.reason else '.'}"


class Dismissals:
    """One team's, in a file each, so that two commands at once lose nothing."""

    def __init__(self, data_dir: Path, team: str) -> None:
        self._folder = data_dir / "dismissals" / _digest(team.lower())

    def on(self, branch: str) -> list[Dismissal]:
        """One that cannot be read is left out, so that its finding gates."""
        found = []
        for path in sorted(self._folder.glob(f"{_digest(branch)}-*.json")):
            with suppress(ValidationError, OSError):
                found.append(Dismissal.model_validate_json(path.read_bytes()))
        return found

    def add(self, dismissal: Dismissal) -> None:
        path = self._folder / f"{_digest(dismissal.branch)}-{_digest(dismissal.finding.id)}.json"
        with using_data_folder():
            write_atomically(path, dismissal.model_dump_json())

    def take_back(self, finding_id: str) -> bool:
        """On every branch, since the id may have been shown on another one since. False if there was none."""
        paths = list(self._folder.glob(f"*-{_digest(finding_id)}.json"))
        with using_data_folder():
            for path in paths:
                path.unlink(missing_ok=True)
        return bool(paths)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
