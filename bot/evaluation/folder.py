"""A run's files. Each is replaced whole, so that several processes can share the folder and any can be killed.

OUT/spending.jsonl                of every run in OUT
OUT/NAME/results/*.json           one TrialResult for each case, setting and repeat
OUT/registered/registration.json  the protocol that those results followed
OUT/private/                      each result's details, and locks; ignored by git
"""

import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout
from pydantic import BaseModel

from bot.domain.errors import InputError
from bot.evaluation.corpus import CorpusCase, read_document
from bot.evaluation.registration import Registration
from bot.evaluation.results import TrialDetails, TrialResult
from bot.evaluation.setting import EvalSetting
from bot.evaluation.spending import LEDGER_FILE, SpendingLedger

REGISTERED = "registered"
PRIVATE = "private"


@dataclass(frozen=True)
class Trial:
    case: CorpusCase
    setting: EvalSetting
    repeat: int

    @property
    def name(self) -> str:
        return f"{self.case.id}.{quote(self.setting.name, safe='+=')}.{self.repeat}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, out: Path, name: str) -> "RunFolder":
        if not re.fullmatch(r"\w[\w-]*", name) or name.lower() == PRIVATE:
            raise InputError(f"--name {name!r} will not do. Use letters, digits and dashes, and not `{PRIVATE}`.")
        folder = cls(out / name)
        try:
            (folder.path / "results").mkdir(parents=True, exist_ok=True)
            folder._private.mkdir(parents=True, exist_ok=True)
            (out / PRIVATE / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(f"--out {out}: {error.strerror}. Give a folder that can be written to.") from None
        return folder

    def ledger(self, ceiling: float) -> SpendingLedger:
        return SpendingLedger(self.path.parent / LEDGER_FILE, FileLock(self._private.parent / "spending.lock"), ceiling)

    def registration(self) -> Registration | None:
        path = self.path / "registration.json"
        return read_document(path, Registration, "registration") if path.exists() else None

    def register(self, registration: Registration) -> None:
        earlier = self.registration()
        if earlier != registration and self.results():
            raise InputError(f"{self.path} holds results of another protocol. Give this one its own --out.")
        self._write(self.path / "registration.json", registration)

    def results(self) -> list[TrialResult]:
        return [read_document(path, TrialResult, "result") for path in sorted(self.path.glob("results/*.json"))]

    def result(self, trial: Trial) -> TrialResult | None:
        path = self._result_path(trial)
        return read_document(path, TrialResult, "result") if path.exists() else None

    def details(self, trial: Trial) -> TrialDetails:
        if not (path := self._details_path(trial)).exists():
            raise InputError(f"{path} is gone, so that review cannot be judged. Delete {self._result_path(trial)}.")
        return read_document(path, TrialDetails, "record of a review")

    def save(self, trial: Trial, result: TrialResult, details: TrialDetails) -> None:
        self._write(self._details_path(trial), details)
        self._write(self._result_path(trial), result)

    @contextmanager
    def claim(self, trial: Trial) -> Iterator[bool]:
        """Locks a trial, and yields whether it is ours to work on rather than another process's."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self._private / f"{trial.name}.lock", timeout=0))
                ours = True
            except Timeout:
                ours = False
            yield ours

    @property
    def _private(self) -> Path:
        return self.path.parent / PRIVATE / self.path.name

    def _result_path(self, trial: Trial) -> Path:
        return self.path / "results" / f"{trial.name}.json"

    def _details_path(self, trial: Trial) -> Path:
        return self._private / f"{trial.name}.json"

    def _write(self, path: Path, value: BaseModel) -> None:
        draft = self._private / f"{uuid.uuid4().hex}.draft"
        draft.write_text(value.model_dump_json(indent=1, ensure_ascii=True) + "\n", "utf-8")
        draft.replace(path)
