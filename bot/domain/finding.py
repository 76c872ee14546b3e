"""One problem that a review found, and what each stage did with it."""

from enum import StrEnum
from typing import TYPE_CHECKING, Self

from pydantic import Field

from bot.domain.value import Value

if TYPE_CHECKING:
    from bot.domain.gates import Gates

REPEAT = "repeat"
"""The tag of a finding that was merged into another."""
LEFT_TO_CI = "left-to-ci"
CREDENTIAL = "credential"
NEW_SOURCE = "new-source"
LEARNED = "learned"
"""The tag of a finding that a lesson or a learned threshold suppressed."""
LET_THROUGH = "let-through"
"""The tag of one that they cover, but that is posted to test them."""
DISMISSED = "dismissed"
"""The tag of a finding that was rated down in a terminal, on the same branch."""


class Severity(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"
    SUGGESTION = "suggestion"

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)

    def at_least(self, level: "Severity") -> bool:
        return self.rank <= level.rank


class Category(StrEnum):
    LOGIC_ERROR = "logic-error"
    ERROR_HANDLING = "error-handling"
    SECURITY = "security"
    CONCURRENCY = "concurrency"
    RESOURCE = "resource"
    CONTRACT = "contract"
    DEPLOYMENT = "deployment"
    PERFORMANCE = "performance"
    DESIGN = "design"
    MAINTAINABILITY = "maintainability"
    TESTING = "testing"
    DOCUMENTATION = "documentation"
    ACCESSIBILITY = "accessibility"
    REQUIREMENTS = "requirements"
    LINT = "lint"
    TYPES = "types"
    COVERAGE = "coverage"


class Principle(StrEnum):
    EVIDENCE_FIRST = "evidence-first"
    DETERMINISTIC_FIRST = "deterministic-first"
    TRUST_BOUNDARIES = "trust-boundaries"
    CONTEXT_AWARENESS = "context-awareness"
    SEVERITY_HONESTY = "severity-honesty"
    SIGNAL_OVER_NOISE = "signal-over-noise"
    SCOPE_DISCIPLINE = "scope-discipline"


class Stage(StrEnum):
    # In the order in which a finding meets them, which the dashboard shows.
    FIND = "find"
    SWEEP = "sweep"
    GROUND = "ground"
    THRESHOLD = "threshold"
    REPEATS = "repeats"
    LEARNING = "learning"
    META_REVIEW = "meta-review"
    SECOND_LOOK = "second-look"
    RECHECK = "recheck"

    @property
    def is_filter(self) -> bool:
        """Whether it may suppress a new finding."""
        return self not in (Stage.FIND, Stage.SWEEP, Stage.RECHECK)

    @property
    def always_runs(self) -> bool:
        """Whether every new finding meets it, so that one with no note from it has passed it."""
        return self in (Stage.FIND, Stage.GROUND, Stage.THRESHOLD, Stage.REPEATS)

    @property
    def verifies(self) -> bool:
        """Whether it has the model rule on new findings. A finding's comment shows the notes of such a stage."""
        return self in (Stage.META_REVIEW, Stage.SECOND_LOOK)

    @property
    def label(self) -> str:
        """Its name in a comment."""
        return "Cross-check" if self is Stage.META_REVIEW else self.replace("-", " ").capitalize()


class Side(StrEnum):
    """Which version of the file a finding's line numbers count in."""

    HEAD = "head"
    BASE = "base"  # the finding is about lines that the change removed


class Evidence(Value):
    code_path_traced: str = ""
    failure_scenario: str = ""


class HistoryEntry(Value):
    """What one stage did to a finding."""

    stage: Stage
    note: str


class Precedent(Value):
    """An earlier finding that the team voted down."""

    id: str
    title: str
    url: str = ""


class Proof(Value):
    """The checked quote of the last ruling against a finding."""

    file: str
    quote: str
    removed: bool = False
    """The ruling rests on this code being gone."""


class Finding(Value):
    id: str = ""
    severity: Severity
    confidence: float
    category: Category
    file: str
    line: int
    end_line: int | None = None
    side: Side = Side.HEAD
    title: str
    message: str
    quote: str
    quote_removed: bool = False
    """Its quote is of lines that an earlier push added and a later one removed. `line` is where they stood."""
    in_reviewed_code: bool = False
    """Its lines had been reviewed before it was found."""
    evidence: Evidence = Evidence()
    suggestion: str | None = None
    """Replaces `line` to `end_line` at head, indentation included. Grounding keeps it only if it applies cleanly."""
    exemplar: str | None = None
    """The id of the house rule that it enforces: a true-positive exemplar that the repository has committed for its
    path. Grounding checks that. Votes never silence such a finding."""
    tags: tuple[str, ...] = ()
    history: tuple[HistoryEntry, ...] = ()
    stage: Stage | None = None
    """The stage that suppressed it, if one did."""
    reason: str | None = None
    proof: Proof | None = None
    precedents: tuple[Precedent, ...] = ()
    """The newest evidence of the lesson that suppressed it."""
    lesson: str | None = None
    """The id of the lesson that suppressed it or let it through."""
    batch: int = Field(0, exclude=True)
    finder: str = Field("", exclude=True)
    """With `batch`, the conversation that reported it."""
    found_in: Stage = Field(Stage.FIND, exclude=True)
    """That conversation's pass. All three mean something only while their review runs."""

    @property
    def suppressed(self) -> bool:
        return self.stage is not None

    @property
    def is_detected(self) -> bool:
        """Whether code found it, as a credential or a package's new source. No model rules on such a finding."""
        return CREDENTIAL in self.tags or NEW_SOURCE in self.tags

    @property
    def last_line(self) -> int:
        return self.end_line or self.line

    @property
    def priority(self) -> tuple[int, float, str, int]:
        """A sort key that puts what matters most first."""
        return self.severity.rank, -self.confidence, self.file, self.line

    @property
    def is_about_removal(self) -> bool:
        return self.side is Side.BASE or self.quote_removed

    def reaches_gate(self, gates: "Gates") -> bool:
        return gates.blocks(self.severity, self.file)

    def is_serious(self, gates: "Gates") -> bool:
        """Whether it is major or critical, or reaches its file's gate. Little may silence such a finding."""
        return gates.is_serious(self.severity, self.file)

    def noted(self, stage: Stage, note: str) -> Self:
        return self.but(history=(*self.history, HistoryEntry(stage=stage, note=note)))

    def tagged(self, tag: str) -> Self:
        return self if tag in self.tags else self.but(tags=(*self.tags, tag))

    def suppress(self, stage: Stage, reason: str) -> Self:
        return self.but(stage=stage, reason=reason, suggestion=None)
