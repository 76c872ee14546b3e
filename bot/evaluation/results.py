"""What is kept of one review. A result can be published. Its details quote the project's code, and stay local."""

from enum import StrEnum
from typing import Literal

from bot.domain.finding import Severity, Side, Stage
from bot.domain.report import Report, Usage
from bot.domain.value import Value
from bot.evaluation.corpus import Arm, LineRange
from bot.evaluation.setting import EvalSetting, ReviewerKind

GoldenSeverity = Literal["high", "medium", "low"]


class Failure(StrEnum):
    TIMEOUT = "timeout"
    OUTAGE = "outage"
    UNFINISHED = "unfinished"  # a refusal, a malformed answer, or the cap on one review
    UNREAD_FILE = "unread-file"
    RETRIEVAL = "retrieval"  # the only one that leaves the review complete


class Support(StrEnum):
    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    UNCLEAR = "unclear"


class ReviewClaim(Value):
    """A finding, reduced to what the pipeline and the baselines both give."""

    file: str
    line: int
    side: Side
    place: LineRange
    text: str
    severity: Severity | None = None
    folded: bool = False
    found_by: str | None = None
    """The finder's pass."""
    removed_by: Stage | None = None
    merged: bool = False
    """Whether it was removed as a repeat."""


class Pitfall(Value):
    """A knowledge entry, as the review was shown it."""

    id: str
    text: str


class TrialDetails(Value):
    claims: tuple[ReviewClaim, ...] = ()
    pitfalls: tuple[Pitfall, ...] = ()
    failures: tuple[str, ...] = ()
    report: Report | None = None
    reasons: tuple[str, ...] = ()
    """The judge's, one for each claim."""

    @property
    def causes(self) -> tuple[str, ...]:
        """Why the review is incomplete, as sentences."""
        unread = self.report.coverage.unread if self.report else ()
        return (*self.failures, *(f"{file.file} was not read: {file.reason}." for file in unread))


class KnownDefect(Value):
    id: str
    kind: str
    labels: str
    true: bool = True
    """False for a golden finding that ReviewBench labels a false positive."""
    severity: GoldenSeverity | None = None
    shown: bool | None = None
    """Whether the finder saw any of a golden finding's lines, in its prompt or through a tool."""


class ScoredFinding(Value):
    """A claim without its words."""

    file: str | None
    """None if it names no file of the repository."""
    line: int
    severity: Severity | None
    folded: bool = False
    found_by: str | None = None
    removed_by: Stage | None
    merged: bool = False
    distances: dict[str, int]
    """In lines, to each known defect in its file."""
    describes: tuple[str, ...] = ()
    """The known defects that the judge took it for."""
    support: Support | None = None
    """None until it is judged."""
    worth_reading: bool | None = None

    @property
    def stage(self) -> Stage | None:
        """The stage that removed it. Older results say `ground` for a repeat."""
        return Stage.REPEATS if self.merged else self.removed_by


class Retrieved(Value):
    id: str
    relevant: bool | None = None


class Judging(Value):
    model: str
    note: str
    dollars: float


class TrialResult(Value):
    version: Literal[1] = 1
    case: str
    case_digest: str | None = None
    """To notice that the case was edited since."""
    repository: str
    holdout: bool
    language: str
    arm: Arm
    defects: tuple[KnownDefect, ...]
    near_lines: int
    setting: str
    repeat: int
    model: str
    prompts: str
    """A digest of the prompts and exemplars, to tell results of different versions apart."""
    note: str
    timed: bool
    failure: Failure | None
    earlier_failures: tuple[Failure, ...]
    knowledge: str
    retrieved: tuple[Retrieved, ...]
    findings: tuple[ScoredFinding, ...]
    usage: Usage
    round_trips: int | None = None
    """The longest run of requests of which each began after the last had ended."""
    matched: bool = False
    """Whether its findings were compared with the golden ones."""
    judging: Judging | None = None

    @property
    def complete(self) -> bool:
        return self.failure in (None, Failure.RETRIEVAL)

    @property
    def judged(self) -> bool:
        return all(finding.support for finding in self.findings)

    @property
    def lacks_relevance(self) -> bool:
        return self.arm.holds_defects and any(entry.relevant is None for entry in self.retrieved)

    @property
    def lacks_matches(self) -> bool:
        return self.arm is Arm.PULL_REQUEST and bool(self.findings and self.defects) and not self.matched

    @property
    def needs_judge(self) -> bool:
        # Planted findings bring their labels.
        is_planted = EvalSetting.parse(self.setting).reviewer is ReviewerKind.META_REVIEW
        return not is_planted and (self.lacks_matches or not self.judged or self.lacks_relevance)

    @property
    def reported(self) -> list[ScoredFinding]:
        return [finding for finding in self.findings if not finding.removed_by]

    @property
    def comments(self) -> list[ScoredFinding]:
        return [finding for finding in self.reported if not finding.folded]

    @property
    def located(self) -> set[str]:
        return {defect for finding in self.reported for defect in self.located_by(finding)}

    @property
    def lost(self) -> set[str]:
        """The defects that were found, but only by findings that a stage removed."""
        found = {defect for finding in self.findings for defect in self.located_by(finding)}
        return found - self.located if self.arm.holds_defects else set()

    @property
    def unsupported(self) -> int:
        return sum(finding.support is Support.UNSUPPORTED for finding in self.reported)

    def located_by(self, finding: ScoredFinding) -> set[str]:
        return {name for name, gap in finding.distances.items() if gap <= self.near_lines and name in finding.describes}
