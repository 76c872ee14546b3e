"""A selection and its file: the changes to review, the defects that are known to be in them, and their lines."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from io import StringIO
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.changes.change import Change, FileChange
from bot.domain.errors import InputError
from bot.domain.finding import Side
from bot.domain.text import decode_document

M = TypeVar("M", bound=BaseModel)
_MAX_PROBLEMS = 5

CommitId = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
RepositoryName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/[\w.-]+)?$")]

_SAME_PLACE_WITHIN = 10


class StrictModel(BaseModel):
    """Part of a file that people edit, where a misspelt key must not pass."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)


def read_document(path: Path, form: type[M], noun: str) -> M:
    """Reads a YAML or JSON file into `form`. Raises an InputError that calls it by `noun` if it is not valid."""
    try:
        text = decode_document(path.read_bytes())
        return form.model_validate(json.loads(text) if path.suffix == ".json" else YAML(typ="safe").load(text))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problems = (
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:_MAX_PROBLEMS]
        )
        raise InputError(f"{path} is not a valid {noun}:{''.join(problems)}") from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path} cannot be parsed: {error}") from None


class Arm(StrEnum):
    PRE_FIX = "pre-fix"
    REPAIRED = "repaired"
    CLEAN = "clean"
    INTRODUCED = "introduced"
    PULL_REQUEST = "pull-request"  # of ReviewBench

    @property
    def holds_defects(self) -> bool:
        return self in (Arm.PRE_FIX, Arm.INTRODUCED)


class LineRange(StrictModel):
    """Lines of a file as it is after the change under review."""

    file: str
    first: PositiveInt
    last: PositiveInt


class Defect(StrictModel):
    id: Name
    kind: str = Field(alias="class")
    description: str
    labels: Literal["model-labelled", "mined", "ReviewBench"]
    fixed_by: CommitId | None = None
    places: tuple[LineRange, ...] = Field(min_length=1)


class CorpusCase(StrictModel):
    of_reviewbench: ClassVar[bool] = False

    id: Name
    repository: RepositoryName
    language: str
    arm: Arm
    parent: CommitId
    commit: CommitId
    """The change under review leads from `parent` to `commit`, except in the pre-fix arm, where it leads back."""
    selected_by: str
    defects: tuple[Defect, ...] = ()

    @model_validator(mode="after")
    def _fits_its_arm(self) -> Self:
        if (self.arm is Arm.PULL_REQUEST) != self.of_reviewbench:
            raise ValueError("pull-request cases come from a clone of ReviewBench; use --reviewbench")
        if not self.of_reviewbench and (self.arm is Arm.CLEAN) == bool(self.defects):
            raise ValueError("a clean case has no defects, and any other has at least one")
        return self

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]


class CorpusRepository(StrictModel):
    name: RepositoryName
    url: str | None = None
    branch: str = "main"
    """What its changes are merged into, which decides the CI that a review expects."""
    holdout: bool = False


class Selection(StrictModel):
    version: Literal[1]
    credit: str
    repositories: tuple[CorpusRepository, ...]
    cases: tuple[CorpusCase, ...]

    @model_validator(mode="after")
    def _names_fit_together(self) -> Self:
        if repeated := [name for name, times in Counter(case.id for case in self.cases).items() if times > 1]:
            raise ValueError(f"two cases have the id {repeated[0]}")
        if unlisted := {case.repository for case in self.cases} - {each.name for each in self.repositories}:
            raise ValueError(f"{min(unlisted)} is missing from `repositories`")
        return self

    @property
    def holdout(self) -> set[str]:
        return {repository.name for repository in self.repositories if repository.holdout}

    @property
    def digest(self) -> str:
        """A hash of the cases alone, so that a new address or a reworded credit is still the same selection."""
        return hashlib.sha256("\n".join(case.model_dump_json() for case in self.cases).encode()).hexdigest()

    def choose(
        self, ids: Sequence[str], arms: Sequence[str], repositories: Sequence[str], holdout: bool
    ) -> list[CorpusCase]:
        """Returns the cases that pass every given filter. Those of the holdout are left out unless it is asked for."""
        _require_known("--case", ids, (case.id for case in self.cases))
        _require_known("--arm", arms, Arm)
        _require_known("--repository", repositories, (repository.name for repository in self.repositories))
        matching = [
            case
            for case in self.cases
            if (not ids or case.id in ids)
            and (not arms or case.arm in arms)
            and (not repositories or case.repository in repositories)
        ]
        held = [] if holdout else [case for case in matching if case.repository in self.holdout]
        if held and (ids or repositories):
            raise InputError(f"{held[0].id} is in the holdout, on which nothing may be tuned. Add --holdout to use it.")
        if chosen := [case for case in matching if case not in held]:
            return chosen
        raise InputError("No case passes all of these filters. `keeneye eval cases` lists what there is.")

    def to_yaml(self) -> str:
        yaml, text = YAML(), StringIO()
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.width = 4096
        yaml.dump(self.model_dump(mode="json", exclude_defaults=True), text)
        return text.getvalue()


def case_id(repository: str, commit: str, arm: Arm) -> str:
    return f"{defect_id(repository, commit)}-{arm}"


def defect_id(repository: str, fix: str) -> str:
    return f"{repository.rpartition('/')[2].lstrip('.-')}-{fix[:8]}"


def _require_known(option: str, given: Sequence[str], known: Iterable[str]) -> None:
    if unknown := set(given) - set(known):
        raise InputError(f"{option} {min(unknown)} is not in the selection. `keeneye eval cases` lists what there is.")


def after_change(place: LineRange, change: Change) -> LineRange:
    """Returns where lines of the base end up, together with whatever was added among them or right beside them."""
    file = next((file for file in change.files if file.old_path == place.file), None)
    if file is None:
        return place
    first = min(_at_head(file, place.first), _at_head(file, place.first - 1) + 1)
    return LineRange(file=file.path, first=first, last=max(first, _at_head(file, place.last + 1) - 1))


def place_at_head(path: str, first: int, last: int, side: Side, change: Change) -> LineRange:
    """Returns where a finding's lines are at the head. Removed lines are where they would have stood."""
    file = change.by_path.get(path)
    old_path = file.old_path if file and side is Side.BASE else None
    place = LineRange(file=old_path or path, first=max(first, 1), last=max(first, last, 1))
    return after_change(place, change) if old_path else place


def lines_between(place: LineRange, others: Iterable[LineRange]) -> int | None:
    """Counts the lines to the nearest of `others`: 0 if they overlap, and None if none is in the same file."""
    gaps = (max(other.first - place.last, place.first - other.last, 0) for other in others if other.file == place.file)
    return min(gaps, default=None)


def to_ranges(lines: Iterable[tuple[str, int]]) -> tuple[LineRange, ...]:
    """Joins lines that lie close together into ranges."""
    places: list[LineRange] = []
    for file, line in sorted(lines):
        if places and places[-1].file == file and line - places[-1].last <= _SAME_PLACE_WITHIN:
            places[-1] = LineRange(file=file, first=places[-1].first, last=line)
        else:
            places.append(LineRange(file=file, first=line, last=line))
    return tuple(places)


def _at_head(file: FileChange, old_line: int) -> int:
    shift = 0
    for line in file.lines if old_line else ():
        if line.old is not None and line.old >= old_line:
            break
        shift += line.added - line.removed
    return old_line + shift
