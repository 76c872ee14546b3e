"""Keeps the commands' receipts and dismissals in the data folder, outside the database.

A receipt tells `keeneye feedback` the event of a recent finding, and where it went. A dismissal stops a finding that
was rated down from gating on its branch.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from bot.atomic import write_atomically
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.finding import Finding

MAX_RECEIPT_FILES = 200
"""Each is of one review or import."""
MIN_PREFIX_LENGTH = 4


def make_data_folder(folder: Path) -> None:
    """Creates the folder for its owner alone. Made in passing, as another's parent, it would be open to everyone."""
    with using_data_folder():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def using_data_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The data folder cannot be used: {error}. Check KEENEYE_DATA_DIR.") from error


class ReviewedFindings(BaseModel, frozen=True):
    """A review's findings as it showed them, to recognise them by if they are dismissed. They stay on this machine."""

    branch: str
    findings: dict[str, Finding]


class FindingReceipt(NamedTuple):
    finding_id: str
    created: Event
    """Holds no more than its server may be sent."""
    server: str | None
    reviewed: ReviewedFindings | None
    """None for an import."""


class _ReceiptFile(BaseModel, frozen=True):
    server: str | None
    findings: dict[str, Event]
    reviewed: ReviewedFindings | None = None


class Receipts:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "receipts"

    def save(self, server: str | None, findings: Mapping[str, Event], reviewed: ReviewedFindings | None = None) -> None:
        """Saves the receipts of one review or import. A repeat of the same findings replaces their earlier file."""
        if not findings:
            return
        about = repr([server, sorted((event.team_id, event.event_id) for event in findings.values())])
        path = self._folder / f"{hashlib.sha256(about.encode()).hexdigest()[:24]}.json"
        make_data_folder(self._data_dir)
        with using_data_folder():
            write_atomically(
                path, _ReceiptFile(server=server, findings=dict(findings), reviewed=reviewed).model_dump_json()
            )
            for old in self._newest_first()[MAX_RECEIPT_FILES:]:
                old.unlink(missing_ok=True)

    def find(self, prefix: str) -> FindingReceipt:
        """Returns the latest receipt of the one finding whose id starts with `prefix`, or raises InputError."""
        wanted = prefix.strip().lower()
        if len(wanted) < MIN_PREFIX_LENGTH:
            raise InputError(f"Give at least the first {MIN_PREFIX_LENGTH} characters of the finding's id.")
        matches: dict[str, FindingReceipt] = {}
        for file in self._files():
            if wanted in file.findings:
                return FindingReceipt(wanted, file.findings[wanted], file.server, file.reviewed)
            for name, event in file.findings.items():
                if name.startswith(wanted):
                    matches.setdefault(name, FindingReceipt(name, event, file.server, file.reviewed))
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

    def _files(self) -> Iterator[_ReceiptFile]:
        for path in self._newest_first():
            with suppress(ValidationError, OSError):  # one damaged file must not hide the others
                yield _ReceiptFile.model_validate_json(path.read_bytes())

    def _newest_first(self) -> list[Path]:
        written = {}
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):  # another process has just pruned it
                written[path] = path.stat().st_mtime_ns
        return sorted(written, key=written.__getitem__, reverse=True)


class StoredDismissal(BaseModel, frozen=True):
    branch: str
    finding: Finding
    verdict: str
    reason: str | None

    @property
    def explanation(self) -> str:
        return f"Rated {self.verdict} on this branch{f': {self.reason}' if self.reason else '.'}"


class Dismissals:
    """One team's dismissals, in a file each, so that two commands at once lose nothing."""

    def __init__(self, data_dir: Path, team: str) -> None:
        self._folder = data_dir / "dismissals" / _digest(team.lower())

    def on(self, branch: str) -> list[StoredDismissal]:
        """Returns a branch's dismissals. One that cannot be read is left out, so that its finding gates."""
        found = []
        for path in sorted(self._folder.glob(f"{_digest(branch)}-*.json")):
            with suppress(ValidationError, OSError):
                found.append(StoredDismissal.model_validate_json(path.read_bytes()))
        return found

    def add(self, dismissal: StoredDismissal) -> None:
        path = self._folder / f"{_digest(dismissal.branch)}-{_digest(dismissal.finding.id)}.json"
        with using_data_folder():
            write_atomically(path, dismissal.model_dump_json())

    def remove(self, finding_id: str) -> bool:
        """Removes a finding's dismissal from every branch, since it may have moved. Returns False if there was none."""
        paths = list(self._folder.glob(f"*-{_digest(finding_id)}.json"))
        with using_data_folder():
            for path in paths:
                path.unlink(missing_ok=True)
        return bool(paths)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
