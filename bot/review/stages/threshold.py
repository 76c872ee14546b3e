"""The threshold stage: the rules that need no model to say that a finding is not worth a comment."""

from collections.abc import Sequence

from bot.changes.change import FileChange
from bot.changes.content import is_notebook
from bot.domain.ci import CiBoundary, Concern
from bot.domain.finding import LEFT_TO_CI, Category, Finding, Side, Stage
from bot.domain.gates import Gates
from bot.domain.text import squash
from bot.review.inputs import PriorFindings
from bot.review.session import ReviewSession

MIN_CONFIDENCE = 0.5
CONCERNS = {Category.LINT: Concern.LINT, Category.TYPES: Concern.TYPES, Category.COVERAGE: Concern.COVERAGE}


async def threshold(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Suppresses the findings of low confidence, and those in ignored files.

    It also marks those in code that was reviewed before, which decides where they appear but never whether they gate.
    """
    inputs, preprocessed = session.inputs, session.preprocessed
    reviewed = {file.path for file in preprocessed.reviewed}

    def objection(finding: Finding) -> str | None:
        if finding.confidence < MIN_CONFIDENCE:
            return f"Its confidence of {finding.confidence:g} is below {MIN_CONFIDENCE}."
        # A file that the change moves into an ignored folder is still reviewed.
        if inputs.policy.config.ignores(finding.file) and finding.file not in reviewed:
            return "The file is ignored in keeneye.yaml."
        return None

    return [
        finding.suppress(Stage.THRESHOLD, reason)
        if not finding.suppressed and (reason := objection(finding))
        else finding.but(in_reviewed_code=_is_in_reviewed_code(finding, inputs.prior, preprocessed.fresh))
        for finding in findings
    ]


async def leave_to_ci(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Suppresses what CI reports or covers. It follows the merging of repeats, since a serious one is kept track of."""
    return [
        finding.tagged(LEFT_TO_CI).suppress(Stage.THRESHOLD, reason)
        if not finding.suppressed and (reason := _why_left(finding, session.preprocessed.ci, session.inputs.gates))
        else finding
        for finding in findings
    ]


def _why_left(finding: Finding, ci: CiBoundary, gates: Gates) -> str | None:
    """Says why CI makes a finding needless. Covering a file is not enough for a serious one, since tools miss things,
    or for a house rule, which a team writes for what its tools let pass."""
    if not (concern := CONCERNS.get(finding.category)):
        return None
    on_file_line = finding.side is Side.HEAD and not is_notebook(finding.file)
    if on_file_line and (check := ci.reporting(finding.file, finding.line)):
        return f"CI reports this line: {check.name} has failed on it."
    if not (finding.is_serious(gates) or finding.exemplar) and (cover := ci.covering(concern, finding.file)):
        return f"CI covers this: {cover.tool} runs in {cover.check}."
    return None


def _is_in_reviewed_code(finding: Finding, prior: PriorFindings, fresh: Sequence[FileChange]) -> bool:
    if not prior.patches:
        return False
    # A file that an interrupted review left unread is having its first round now.
    overdue = prior.pushed and finding.file not in (*prior.patches, *prior.pushed.by_path)
    return not any(overdue or _touches(finding, file) for file in fresh if file.path == finding.file)


def _touches(finding: Finding, file: FileChange) -> bool:
    if finding.is_about_removal:  # its line need not be numbered as the new hunks are
        return any(text in squash(finding.quote) for line in file.removed if (text := squash(line.text)))
    for hunk in file.hunks:
        # Removed lines leave nothing to comment on but their neighbours.
        shrank = sum(line.removed - line.added for line in hunk.lines) > 0
        if any(finding.line <= (line.new or 0) <= finding.last_line for line in hunk.lines if line.added or shrank):
            return True
    return False
