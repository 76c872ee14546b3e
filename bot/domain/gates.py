"""Which `fail_on` and `comment_on` apply to a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from bot.domain.finding import Severity
from bot.domain.gitignore import matches
from bot.domain.value import Value


class FolderLevels(Value):
    """One of `overrides`. A level that is None is left to the earlier ones."""

    paths: tuple[str, ...]
    fail_on: Severity | Literal["never"] | None = None
    comment_on: Severity | None = None


class FolderOverrides(Value):
    """A policy's `overrides`, with what they need to know of a change."""

    overrides: tuple[FolderLevels, ...] = ()
    renamed: Mapping[str, str] = Field(default_factory=dict)
    """Each renamed file's old path, by its new one."""
    touches_gate: bool | None = None
    """Whether the change touches a file that has a gate, or a policy file, on which every gate rests.

    None without overrides, or if the change is not known.
    """


@dataclass(frozen=True)
class Gates:
    """The levels of every file. Take it from `ReviewInput.gates` or `Report.gates`, which know the change.

    A renamed file has the stricter of its two paths' levels, so that moving it does not take it out of a gate.
    """

    default_fail_on: Severity | None = None
    default_comment_on: Severity = Severity.MINOR
    folders: FolderOverrides = field(default_factory=FolderOverrides)

    def fail_on(self, path: str | None) -> Severity | None:
        """Returns a file's gate. For a file that is not known, that is the strictest there is."""
        if path is None:
            levels = (each.fail_on for each in self.folders.overrides if isinstance(each.fail_on, Severity))
            return strictest([self.default_fail_on, *levels])
        return strictest(map(self._fail_on_at, self._paths_of(path)))

    def comment_on(self, path: str) -> Severity:
        return max(map(self._comment_on_at, self._paths_of(path)), key=lambda level: level.rank)

    def blocks(self, severity: Severity, path: str | None) -> bool:
        return (gate := self.fail_on(path)) is not None and severity.at_least(gate)

    def is_serious(self, severity: Severity, path: str | None) -> bool:
        return severity.at_least(Severity.MAJOR) or self.blocks(severity, path)

    @property
    def anywhere(self) -> bool:
        """Whether any file of the repository has a gate."""
        return self.fail_on(None) is not None

    @property
    def on_change(self) -> bool:
        """Whether the change is under a gate, so that it cannot pass unread."""
        return self.anywhere if self.folders.touches_gate is None else self.folders.touches_gate

    def _paths_of(self, path: str) -> set[str]:
        return {path, self.folders.renamed.get(path, path)}

    def _fail_on_at(self, path: str) -> Severity | None:
        level = next((each.fail_on for each in self._matching(path) if each.fail_on), self.default_fail_on)
        return level if isinstance(level, Severity) else None

    def _comment_on_at(self, path: str) -> Severity:
        return next((each.comment_on for each in self._matching(path) if each.comment_on), self.default_comment_on)

    def _matching(self, path: str) -> Iterable[FolderLevels]:
        return (each for each in reversed(self.folders.overrides) if matches(each.paths, path))


def strictest(levels: Iterable[Severity | None]) -> Severity | None:
    return max(filter(None, levels), key=lambda level: level.rank, default=None)
