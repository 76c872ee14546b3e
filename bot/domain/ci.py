"""What a repository's CI reported, and what it covers."""

from enum import StrEnum

from pydantic import Field

from bot.domain.value import Value


class CheckState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    RUNNING = "running"
    SKIPPED = "skipped"  # also cancelled, stale, or waiting for approval
    EXPECTED = "expected"  # configured to run, where no result can be seen: a local review, or `ci.covers`


class Annotation(Value):
    file: str
    line: int
    message: str


class CheckResult(Value):
    """A check run or a commit status on the head."""

    name: str
    state: CheckState
    app: str = ""
    """The slug of the App that made a check run, such as `github-actions`; empty for a status."""
    summary: str = ""
    annotations: tuple[Annotation, ...] = ()


class Concern(StrEnum):
    LINT = "lint"
    FORMAT = "format"  # apart from lint, because a formatter finds no bugs
    TYPES = "types"
    TESTS = "tests"
    COVERAGE = "coverage"
    SECURITY = "security"


class CoveringTool(Value):
    """One tool that CI runs, and the changed files that it applies to."""

    concern: Concern
    tool: str
    check: str
    state: CheckState
    files: tuple[str, ...]


class CiCheck(Value):
    """A check as the model is shown it."""

    name: str
    state: CheckState
    commands: str


class CiBoundary(Value):
    covers: tuple[CoveringTool, ...] = ()
    failures: tuple[CheckResult, ...] = ()
    """The failed checks, whether or not it is known what they cover."""
    checks: tuple[CiCheck, ...] = Field((), exclude=True)
    """For the prompt only, so a report does not store them."""

    def reporting(self, file: str, line: int) -> CheckResult | None:
        """Returns the failed check that has an annotation on this line of the head."""
        annotated = ((check, note) for check in self.failures for note in check.annotations)
        return next((check for check, note in annotated if (note.file, note.line) == (file, line)), None)

    def covering(self, concern: Concern, file: str) -> CoveringTool | None:
        return next((cover for cover in self.covers if cover.concern is concern and file in cover.files), None)
