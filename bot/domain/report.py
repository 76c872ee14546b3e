"""The result of one review, and its parts: brief, coverage, structure, policy, back-test and usage."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from bot.domain.ci import CiBoundary
from bot.domain.finding import Finding, Severity, Stage
from bot.domain.gates import FolderOverrides, Gates
from bot.domain.phrases import count
from bot.domain.value import Value


class KeyFile(Value):
    file: str
    reason: str


class Brief(Value):
    """What a human reviewer should know first. All of it is the model's text."""

    summary: str = ""
    departures: tuple[str, ...] = ()
    """Where the change differs from its description or a linked issue."""
    read_first: tuple[KeyFile, ...] = ()


class PolicyProblem(Value):
    """A mistake in a policy file, with its place and its fix."""

    file: str
    line: int
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause} {self.fix}"


class StructureLimits(Value):
    # The bounds are for editors. The config file's reader enforces them, in its own words.
    complexity: int = Field(
        default=7, description="A score of this or more is flagged.", json_schema_extra={"minimum": 1, "maximum": 10}
    )
    lines: int = Field(default=300, description="More lines than this are flagged.", json_schema_extra={"minimum": 1})
    imports: int = Field(
        default=15, description="This many imports or more are flagged.", json_schema_extra={"minimum": 1}
    )


class StructuralRule(StrEnum):
    HIGH_COMPLEXITY = "high-complexity"
    LARGE_FILE = "large-file"
    HIGH_COUPLING = "high-coupling"


class StructuralFinding(Value):
    rule: StructuralRule
    file: str
    message: str
    introduced: bool
    """Whether this change took the file over the limit."""


class SkippedFile(Value):
    file: str
    reason: str
    unread: bool = False
    """True if it should have been reviewed, which makes the review incomplete."""


class ReplayedFinding(Value):
    title: str
    url: str = ""
    useful: bool
    """How the team rated it."""


class ReplayedPull(Value):
    """A merged change, read again for breaches of new house rules."""

    commit: str
    title: str
    raised: tuple[Finding, ...] = ()
    problem: str | None = None
    """Why it was not replayed."""


class RuleReplay(Value):
    searched: int = 0
    """How many of the default branch's latest changes were looked through for files that the rules apply to."""
    pulls: tuple[ReplayedPull, ...] = ()
    problem: str | None = None
    """Why it stopped early."""

    @property
    def headline(self) -> str:
        if not self.pulls and not self.problem:
            where = f"the default branch's last {count(self.searched, 'change')}"
            why = f"the new house rules apply to no reviewable file in {where}" if self.searched else "none is merged"
            return f"No pull request was replayed, since {why}."
        replayed = [pull for pull in self.pulls if not pull.problem]
        if not replayed:
            return "No pull request could be replayed with the new house rules."
        raised = sum(len(pull.raised) for pull in replayed)
        return (
            f"In {count(len(replayed), 'recently merged pull request')}, the new house rules would have raised "
            f"{count(raised, 'finding') if raised else 'nothing'}. No other pull request was replayed."
        )


class Backtest(Value):
    """What changed exemplars would have done to past findings."""

    replayed: int = 0
    silenced: tuple[ReplayedFinding, ...] = ()
    restored: tuple[ReplayedFinding, ...] = ()
    """Silenced by the old exemplars, and not by the new."""
    left_out: tuple[str, ...] = ()
    """Which similar findings were not replayed and why, as sentences."""
    problem: str | None = None
    rules: RuleReplay | None = None
    """If a true-positive exemplar is new or edited."""
    dollars: float = 0

    @property
    def finished(self) -> bool:
        return not self.problem and not (self.rules and self.rules.problem)

    @property
    def headline(self) -> str:
        if self.problem and not self.replayed:
            return "It could not be run."
        if not self.replayed:
            other = "other " if self.left_out else ""
            return f"No {other}rated finding in the changed exemplars' paths resembles them."
        effects = [_effect("silenced", self.silenced), _effect("brought back", self.restored)]
        said = "; and ".join(filter(None, effects)) or "changed nothing"
        return f"Of the {count(self.replayed, 'most similar past finding')}, these exemplars would have {said}."


def _effect(verb: str, findings: Sequence[ReplayedFinding]) -> str:
    useful = sum(finding.useful for finding in findings)
    return f"{verb} {len(findings) - useful} that you voted down, and {useful} that you voted up" if findings else ""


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


class KnowledgeStatus(Value):
    status: Literal["off", "retrieved", "empty", "failed"] = "off"
    entries: tuple[RetrievedEntry, ...] = ()


class TokenCounts(Value):
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    def __add__(self, other: "TokenCounts") -> "TokenCounts":
        return TokenCounts(**{kind: count + getattr(other, kind) for kind, count in self})

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


class StageUsage(Value):
    stage: str
    model: str
    calls: int
    tokens: TokenCounts
    dollars: float
    seconds: float


class Usage(Value):
    calls: int = 0
    reused: int = 0
    """Answers that were kept from an earlier review in a terminal. They are no calls, and cost nothing."""
    tokens: TokenCounts = TokenCounts()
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


class EffectiveSetting(Value):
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
    settings: tuple[EffectiveSetting, ...] = ()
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
    folders: FolderOverrides = FolderOverrides()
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
    ci: CiBoundary = CiBoundary()
    policy: PolicyStatus = PolicyStatus()
    verification: tuple[Verification, ...] = ()
    knowledge: KnowledgeStatus = KnowledgeStatus()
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
