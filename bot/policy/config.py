"""The settings in `.github/keeneye.yaml`, and how those in force are shown, each with where it came from."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import reduce
from operator import getitem
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from bot.changes.change import Change, FileChange
from bot.domain.ci import Concern
from bot.domain.finding import Severity
from bot.domain.gates import FolderLevels, FolderOverrides, Gates
from bot.domain.gitignore import matches
from bot.domain.report import EffectiveSetting, SettingSource, StructureLimits
from bot.policy.locations import policy_kind_of
from bot.policy.values import (
    EVERY_PATH,
    ONE_OR_MANY,
    BadValueError,
    Patterns,
    as_list,
    by_name,
    choose,
    means_no,
    means_yes,
    one_of,
    show_value,
)

GATE_LEVELS: Mapping[str, Severity | None] = {**{level.value: level for level in Severity}, "never": None}

# What the JSON Schema offers, where a file is written otherwise than it is held.
_WrittenGate = Severity | Literal["never"]
_PathsByConcern = dict[Concern, list[str] | str | bool | None]
_WrittenCovers = Literal["auto"] | Concern | list[Concern | _PathsByConcern] | _PathsByConcern

_UNSET = {"fail_on": "never", "ci.covers": "auto"}
_CONCERN_SYNONYMS = {
    word: concern
    for concern, words in {
        Concern.LINT: ("linter", "linting", "style"),
        Concern.FORMAT: ("formatter", "formatting"),
        Concern.TYPES: ("type", "typing", "type-check", "type-checks", "type-checking"),
        Concern.TESTS: ("test", "testing", "unit-tests"),
        Concern.COVERAGE: ("cov", "code-coverage", "test-coverage"),
        Concern.SECURITY: ("sast", "security-scan", "security-scans"),
    }.items()
    for word in words
}


class Effort(StrEnum):
    QUICK = "quick"
    STANDARD = "standard"
    DEEP = "deep"


def _gate_level(value: object) -> Severity | None:
    return None if value is None or means_no(value) else choose(value, GATE_LEVELS)


def _folder_gate(value: object) -> Severity | Literal["never"] | None:
    return None if value is None else _gate_level(value) or "never"


def _comment_level(value: object) -> StrEnum:
    if means_no(value):
        fix = "Write `critical` for the fewest comments, or set `max_comments: 0` for no inline ones."
        raise BadValueError("Comments cannot be turned off here.", fix)
    return choose(value, by_name(Severity), {"all": Severity.SUGGESTION})


def _login(login: str) -> str:
    if not re.fullmatch(r"@?[\w.-]+(\[bot\])?", login, re.IGNORECASE):
        raise BadValueError(
            f"{show_value(login)} is not a GitHub login.", "List each in full, such as `renovate[bot]`."
        )
    return login.removeprefix("@")


def _account(login: str) -> str:
    return login.casefold().removesuffix("[bot]")


def _sensible_limits(limits: StructureLimits) -> StructureLimits:
    if not 1 <= limits.complexity <= 10:
        raise BadValueError(f"{show_value(limits.complexity)} is off the scale.", "Write a score from 1 to 10.")
    if (lowest := min(limits.lines, limits.imports)) < 1:
        raise BadValueError(f"{show_value(lowest)} is too small.", "Write 1 or more.")
    return limits


def _concern(name: object) -> StrEnum:
    return choose(name, by_name(Concern), _CONCERN_SYNONYMS)


def _checked_concern(name: object) -> object:
    """Returns the name as it was written, so that two synonyms stay two keys."""
    _concern(name)
    return name


def _covered_paths(paths: object) -> object:
    return EVERY_PATH if paths is None or means_yes(paths) else paths


def _as_coverage(item: object) -> object:
    return item if isinstance(item, Mapping) else {item if isinstance(item, str) else _concern(item): None}


# These keep the shape in which `covers` was written, so that an error's location leads to its line.
_Coverage = Annotated[
    dict[Annotated[str, BeforeValidator(_checked_concern)], Annotated[Patterns, BeforeValidator(_covered_paths)]],
    BeforeValidator(_as_coverage),
]
_ONE_COVERAGE: TypeAdapter[_Coverage] = TypeAdapter(_Coverage)
_COVERAGES: TypeAdapter[list[_Coverage]] = TypeAdapter(list[_Coverage])


def _covers(value: object) -> dict[StrEnum, tuple[str, ...]] | None:
    if value is None or (isinstance(value, str) and value.casefold() == "auto"):
        return None
    is_mapping = isinstance(value, Mapping)
    written = [_ONE_COVERAGE.validate_python(value)] if is_mapping else _COVERAGES.validate_python(as_list(value))
    covers: dict[StrEnum, tuple[str, ...]] = {}
    for name, patterns in (pair for coverage in written for pair in coverage.items()):
        if patterns and patterns != covers.get(concern := _concern(name)):
            covers[concern] = covers.get(concern, ()) + patterns
    return covers


class CiConfig(BaseModel):
    """What the repository's CI does."""

    model_config = ConfigDict(frozen=True)

    covers: Annotated[
        Mapping[Concern, tuple[str, ...]] | None, BeforeValidator(_covers, json_schema_input_type=_WrittenCovers)
    ] = Field(
        default=None,
        description="What CI checks, and so a review leaves alone: a list of concerns, or a mapping from each concern "
        "to gitignore patterns. An empty list means nothing. When it is not set, Keeneye works it out.",
    )
    wait_seconds: int = Field(
        default=0, ge=0, le=3600, description="How long a review may wait for the head's other checks to finish."
    )


class Override(BaseModel):
    """Settings for some paths only."""

    model_config = ConfigDict(frozen=True)

    paths: Patterns = Field(description="Gitignore patterns for the files that this applies to.")
    fail_on: Annotated[_WrittenGate | None, BeforeValidator(_folder_gate)] = Field(
        default=None, description="Their gate. `never` sets none."
    )
    comment_on: Annotated[Severity, BeforeValidator(_comment_level)] | None = Field(
        default=None, description="The lowest severity that gets a comment in them."
    )
    effort: Annotated[Effort, one_of(Effort)] | None = Field(
        default=None, description="How much work goes into reviewing them."
    )

    def only(self, keys: Collection[str]) -> "Override | None":
        """Returns the part of this override that sets one of `keys`, or None if none is set."""
        values = {key: value for key, value in self if key in keys and key != "paths" and value}
        return self.model_construct(paths=self.paths, **values) if values else None


class Config(BaseModel):
    """A repository's settings for Keeneye. All are optional."""

    model_config = ConfigDict(frozen=True)

    fail_on: Annotated[Severity | None, BeforeValidator(_gate_level, json_schema_input_type=_WrittenGate)] = Field(
        default=None, description="The check fails on an open finding of this severity or worse. `never` sets no gate."
    )
    strict: bool = Field(default=False, description="Forbid the second look to lower a critical finding.")
    effort: Annotated[Effort, one_of(Effort)] = Field(
        default=Effort.STANDARD, description="How much work, and so money, goes into a review."
    )
    ignore: Patterns = Field(default=(), description="Gitignore patterns for files that are not reviewed.")
    drafts: bool = Field(default=False, description="Review draft pull requests too.")
    skip_authors: Annotated[tuple[Annotated[str, AfterValidator(_login)], ...], ONE_OR_MANY] = Field(
        default=("dependabot[bot]", "renovate[bot]"),
        description="Logins whose pull requests are not reviewed. A list given here replaces the default.",
    )
    skip_labels: Annotated[tuple[str, ...], ONE_OR_MANY] = Field(
        default=(), description="Labels whose pull requests are not reviewed. Under a gate, such a one cannot pass."
    )
    skip_base_branches: Patterns = Field(
        default=(), description="Branches, or patterns such as `release/*`. Pull requests into them are not reviewed."
    )
    comment_on: Annotated[Severity, BeforeValidator(_comment_level)] = Field(
        default=Severity.MINOR,
        description="The lowest severity that gets a comment. A lesser finding is folded into one line of a list, "
        "unless it reaches `fail_on`.",
    )
    max_comments: int = Field(
        default=15,
        ge=0,
        le=30,
        description="The most inline comments in one review. Further findings go in its body, and still gate.",
    )
    structure: Annotated[StructureLimits, AfterValidator(_sensible_limits)] = Field(
        default=StructureLimits(),
        description="When a file is flagged: at a `complexity` score (1 to 10), over a number of `lines`, "
        "or at a number of `imports`.",
    )
    ci: CiConfig = Field(default=CiConfig(), description="What to leave to CI, and how long to wait for it.")
    knowledge: bool = Field(default=False, description="Show the model notes on pitfalls that match the change.")
    learning: bool = Field(default=True, description="Let the team's feedback quieten later reviews.")
    overrides: tuple[Override, ...] = Field(
        default=(),
        description="`fail_on`, `comment_on` and `effort` for some paths. For each of the three, the last match wins.",
    )

    @classmethod
    def setting_names(cls) -> list[str]:
        """Lists every setting, with a dot for nesting."""
        return [
            name
            for key, value in cls()
            for name in ([f"{key}.{inner}" for inner, _ in value] if isinstance(value, BaseModel) else [key])
        ]

    @staticmethod
    def from_settings(settings: Mapping[str, object]) -> "Config":
        """Builds a config from valid values by their dotted names."""
        values: dict[str, Any] = {}
        for name, value in settings.items():
            key, _, inner = name.partition(".")
            section = values.get(key, Config.model_fields[key].default)
            values[key] = section.model_copy(update={inner: value}) if inner else value
        return Config.model_construct(**values)

    def gates(self, change: Change | None = None) -> Gates:
        """Returns the `fail_on` and `comment_on` of every file. Give the change wherever there is one."""
        overrides = tuple(
            FolderLevels(paths=each.paths, fail_on=each.fail_on, comment_on=each.comment_on)
            for each in self.overrides
            if each.fail_on or each.comment_on
        )
        gates = Gates(self.fail_on, self.comment_on, FolderOverrides(overrides=overrides))
        if not (overrides and change and change.files):
            return gates
        renamed = {file.path: file.old_path for file in change.files if file.old_path not in (None, file.path)}
        touches_gate = any(gates.fail_on(None if policy_kind_of(path) else path) for path in change.touched)
        return replace(gates, folders=gates.folders.but(renamed=renamed, touches_gate=touches_gate))

    def effort_for(self, file: FileChange) -> Effort:
        """Returns the effort for a file. A renamed file gets the greater of its two paths'."""
        return max(map(self._effort_at, {file.path, file.old_path or file.path}), key=list(Effort).index)

    def everywhere(self, **settings: object) -> Self:
        """Returns this config with `settings` in force for every file, whatever `overrides` says."""
        cleared = dict.fromkeys(settings.keys() & Override.model_fields.keys())
        overrides = tuple(each.model_copy(update=cleared) for each in self.overrides)
        return self.model_copy(update={**settings, "overrides": overrides})

    def is_written_like(self, other: "Config | None") -> bool:
        """Whether both set the same keys to the same values. A default that is written beats an organisation's."""
        return other is not None and self.model_dump(exclude_unset=True) == other.model_dump(exclude_unset=True)

    def skips_author(self, login: str) -> bool:
        return _account(login) in map(_account, self.skip_authors)

    def skips_label(self, label: str) -> bool:
        return label.casefold() in map(str.casefold, self.skip_labels)

    def skips_base_branch(self, branch: str) -> bool:
        """Whether a pattern matches the branch from the start of its name, so that `main` is not `someone/main`."""
        return matches([re.sub(r"^(!?)/?", r"\1/", pattern) for pattern in self.skip_base_branches], branch)

    def ignores(self, path: str) -> bool:
        return matches(self.ignore, path)

    def _effort_at(self, path: str) -> Effort:
        matching = (each.effort for each in reversed(self.overrides) if each.effort and matches(each.paths, path))
        return next(matching, self.effort)


_ENFORCEABLE = {key: key for key in (*Config.model_fields, "exemplars")}


class OrganisationConfig(Config):
    """An organisation's defaults for its repositories' settings. All are optional."""

    enforce: Annotated[
        tuple[Annotated[str, BeforeValidator(lambda key: choose(key, _ENFORCEABLE))], ...], ONE_OR_MANY
    ] = Field(
        default=(),
        description="Keys that no repository can change. With `exemplars`, none can replace one of the organisation's.",
    )
    share_with_public: bool = Field(
        default=False,
        description="Though this repository is private, use its exemplars, knowledge and guidance for public ones.",
    )


def settings_of(
    config: Config, sources: Mapping[str, SettingSource], withheld: bool = False
) -> tuple[EffectiveSetting, ...]:
    """Lists every setting with its value and its source.

    With `withheld`, a value that may hold the organisation's own words, such as a path or a login, is left out.
    """
    dumped = config.model_dump(mode="json")
    mixed = sources.get("overrides") and SettingSource.ENFORCED in sources.values()
    settings = []
    for name in Config.setting_names():
        value, source = reduce(getitem, name.split("."), dumped), sources.get(name, SettingSource.DEFAULT)
        theirs = source in (SettingSource.ORGANISATION, SettingSource.ENFORCED) or (name == "overrides" and mixed)
        hidden = withheld and theirs and value and isinstance(value, list | Mapping)
        written = _UNSET.get(name, "") if value is None else _written(value)
        settings.append(EffectiveSetting(name=name, value=None if hidden else written, source=source))
    return tuple(settings)


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_written(each)}" for name, each in value.items() if each is not None) or "none"
    if isinstance(value, list):
        return ", ".join(f"({_written(each)})" if isinstance(each, Mapping) else each for each in value) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)
