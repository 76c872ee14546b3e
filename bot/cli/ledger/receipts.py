"""What `keeneye feedback` needs to know of recent findings: the event of each, and where it went."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from bot.atomic import write_atomically
from bot.cli.data_folder import make_data_folder, using_data_folder
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.finding import Finding

KEPT = 200
"""Reviews and imports."""
SHORTEST_PREFIX = 4


class Reviewed(BaseModel, frozen=True):
    """A review's findings as it showed them, to recognise them by if they are dismissed. They stay on this machine."""

    branch: str
    findings: dict[str, Finding]


class Receipt(NamedTuple):
    finding_id: str
    created: Event
    """Holds no more than its server may be sent."""
    server: str | None
    reviewed: Reviewed | None
    """None for an import."""


class _Sheet(BaseModel, frozen=True):
    server: str | None
    findings: dict[str, Event]
    reviewed: Reviewed | None = None


class Receipts:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "receipts"

    def keep(self, server: str | None, findings: Mapping[str, Event], reviewed: Reviewed | None = None) -> None:
        """A repeat of the same findings takes the place of their earlier sheet."""
        if not findings:
            return
        about = repr([server, sorted((event.team_id, event.event_id) for event in findings.values())])
        path = self._folder / f"{hashlib.sha256(about.encode()).hexdigest()[:24]}.json"
        make_data_folder(self._data_dir)
        with using_data_folder():
            write_atomically(path, _Sheet(server=server, findings=dict(findings), reviewed=reviewed).model_dump_json())
            for old in self._newest_first()[KEPT:]:
                old.unlink(missing_ok=True)

    def find(self, prefix: str) -> Receipt:
        """Of the latest review that made the finding."""
        wanted = prefix.strip().lower()
        if len(wanted) < SHORTEST_PREFIX:
            raise InputError(f"Give at least the first {SHORTEST_PREFIX} characters of the finding's id.")
        matches: dict[str, Receipt] = {}
        for sheet in self._sheets():
            if wanted in sheet.findings:
                return Receipt(wanted, sheet.findings[wanted], sheet.server, sheet.reviewed)
            for name, event in sheet.findings.items():
                if name.startswith(wanted):
                    matches.setdefault(name, Receipt(name, event, sheet.server, sheet.reviewed))
        if len(matches) > 1:
            raise InputError(
                f"{prefix!r} starts the ids {', '.join(sorted(matches)[:5])}. Give more of the one you mean."
            )
        if not matches:
            raise InputError(
                f"No recent finding on this machine has the id {prefix!r}. "
                "`keeneye review` and `keeneye events import` print each finding's id."
            )
        return matches.popitem()[1]

    def _sheets(self) -> Iterator[_Sheet]:
        for path in self._newest_first():
            with suppress(ValidationError, OSError):  # one damaged sheet must not hide the others
                yield _Sheet.model_validate_json(path.read_bytes())

    def _newest_first(self) -> list[Path]:
        written = {}
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):  # another process has just pruned it
                written[path] = path.stat().st_mtime_ns
        return sorted(written, key=written.__getitem__, reverse=True)
