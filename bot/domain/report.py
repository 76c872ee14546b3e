"""The result of one review."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from bot.domain.backtest import Backtest
from bot.domain.brief import Brief, KeyFile
from bot.domain.ci import Boundary
from bot.domain.finding import Finding, Severity, Stage
from bot.domain.gates import Folders, Gates
from bot.domain.problem import PolicyProblem
from bot.domain.structure import SkippedFile, StructuralFinding
from bot.domain.value import Value


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"


class Interruption(StrEnum):
    """A cause of an incomplete review that passes by itself."""

    OUTAGE = "outage"
    DAILY_CAP = "daily-cap"


class Coverage(Value):
    reviewed: tuple[str, ...] = ()
    skipped: tuple[SkippedFile, ...] = ()

    @property
    def unread(self) -> tuple[SkippedFile, ...]:
        return tuple(file for file in self.skipped if file.unread)


class Verification(Value):
    """How one checking stage went. Findings that it did not check stand as they were."""

    stage: Stage
    checked: int
    unchecked: int = 0
    problem: str | None = None


class RetrievedEntry(Value):
    id: str
    score: float


class Knowledge(Value):
    status: Literal["off", "retrieved", "empty", "failed"] = "off"
    entries: tuple[RetrievedEntry, ...] = ()


class Tokens(Value):
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{kind: count + getattr(other, kind) for kind, count in self})

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


class StageUsage(Value):
    stage: str
    model: str
    calls: int
    tokens: Tokens
    dollars: float
    seconds: float


class Usage(Value):
    calls: int = 0
    reused: int = 0
    """Answers that were kept from an earlier review in a terminal. They are no calls, and cost nothing."""
    tokens: Tokens = Tokens()
    dollars: float = 0
    seconds: float = 0
    stages: tuple[StageUsage, ...] = ()


class SettingSource(StrEnum):
    """Where a setting came from."""

    DEFAULT = "default"
    ORGANISATION = "organisation"
    REPOSITORY = "repository"
    ENFORCED = "enforced"  # by the organisation, whatever the repository says
    FLAG = "flag"


class Setting(Value):
    name: str
    value: str | None
    """None if it is a private policy's, and the repository is public."""
    source: SettingSource


class OrganisationStatus(Value):
    name: str
    commit: str = ""
    stale: bool = False
    """It could not be read, so its last good copy was followed."""
    withheld: bool = False
    """It is private and the repository public, so only its settings were followed."""


class PolicyStatus(Value):
    organisation: OrganisationStatus | None = None
    settings: tuple[Setting, ...] = ()
    """Those that are not defaults."""
    warnings: tuple[PolicyProblem, ...] = ()
    """Policy that is written and has no effect. It decides nothing."""
    problems: tuple[PolicyProblem, ...] = ()
    """In the policy files that this review followed."""
    changed: tuple[str, ...] = ()
    """The policy files that the change edits. They take effect once it is merged."""
    broken: tuple[PolicyProblem, ...] = ()
    """What the change's edits would break."""
    exemplars: tuple[str, ...] = ()
    """The ids of the repository's and its organisation's exemplars."""
    exemplars_file: str | None = None
    settings_read: bool = True
    """False if the settings file exists and its text could not be had, so that it may set a gate."""
    unused_guidance: tuple[PolicyProblem, ...] = ()
    """Guidance that was found and not shown to the model, or not in full. It decides nothing."""


class Report(Value):
    version: Literal[1] = 1
    verdict: Verdict
    fail_on: Severity | None = None
    comment_on: Severity = Severity.SUGGESTION
    """Findings below both this and `fail_on` are folded. A report that does not say folds none."""
    folders: Folders = Folders()
    """Where other levels apply than those two. Ask `gates` for a file's."""
    model_used: bool = True
    """False if only the preprocessor ran."""
    summary: str = ""
    departures: tuple[str, ...] = ()
    read_first: tuple[KeyFile, ...] = ()
    focus: str | None = None
    """What a maintainer asked this review to look at."""
    failures: tuple[str, ...] = ()
    """Why the review is incomplete, as sentences. A report can fail its gate and be incomplete too."""
    interruption: Interruption | None = None
    declined: tuple[str, ...] = ()
    """The files that the model refused to read, for safety. One of the `failures` speaks for them all."""
    account_problem: str | None = Field(default=None, exclude=True)
    """The one of the `failures` that stops every review until the operator mends it."""
    stalled: bool = Field(default=False, exclude=True)
    """A failure left the next review nothing to build on, so that it has to start from where this one did."""
    findings: tuple[Finding, ...] = ()
    """Every open finding, including those that an earlier review of the same pull request made."""
    fixed: tuple[Finding, ...] = ()
    """Earlier findings that this head has fixed."""
    suppressed: tuple[Finding, ...] = ()
    structural: tuple[StructuralFinding, ...] = ()
    coverage: Coverage = Coverage()
    ci: Boundary = Boundary()
    policy: PolicyStatus = PolicyStatus()
    verification: tuple[Verification, ...] = ()
    knowledge: Knowledge = Knowledge()
    backtest: Backtest | None = None
    """Of the exemplars, if a maintainer's pull request changes them."""
    usage: Usage = Usage()

    @property
    def brief(self) -> Brief:
        return Brief(summary=self.summary, departures=self.departures, read_first=self.read_first)

    @property
    def gates(self) -> Gates:
        return Gates(self.fail_on, self.comment_on, self.folders)

    def under(self, gates: Gates) -> Self:
        return self.but(fail_on=gates.default_fail_on, comment_on=gates.default_comment_on, folders=gates.folders)

    @property
    def complete(self) -> bool:
        return not self.failures and not self.coverage.unread
