"""Takes credentials out of what a review produces, once, so that every output and the database get the same text."""

import re
from collections.abc import Collection, Sequence
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from bot.changes.git import GitError
from bot.changes.snapshot import Snapshot, split_lines
from bot.domain.finding import Category, Finding, Side
from bot.domain.redaction import redact_known
from bot.review.detected import reports_credential
from bot.review.inputs import ReviewOutcome
from bot.structure.secrets import MIN_PASSWORD_CHARS, mask, passwords_in

T = TypeVar("T")

_NAMES = frozenset({"id", "file", "files", "folders", "coverage", "changed", "exemplar", "exemplars", "tags", "state"})
"""Fields that hold paths and ids. Other things are looked up by them."""
_LITERAL = re.compile(rf"""(["'`])((?=[^"'`\s]*\d)(?=[^"'`\s]*[A-Za-z])[^"'`\s./:]{{{MIN_PASSWORD_CHARS},200}})\1""")


def redacted_review(outcome: ReviewOutcome, head: Snapshot) -> ReviewOutcome:
    """Redacts the report and the tracked findings.

    A plain password that one finding reports is taken out of all the others, and out of the summary.
    """
    report = outcome.report
    findings = [*report.findings, *report.suppressed, *(each.finding for each in outcome.tracked)]
    passwords = reported_passwords(findings, head)
    return ReviewOutcome(redacted(report, passwords), redacted(outcome.tracked, passwords))


def reported_passwords(findings: Sequence[Finding], head: Snapshot) -> set[str]:
    """Returns the passwords on the lines of security findings, which no detector could tell from other words."""
    passwords: set[str] = set()
    for finding in findings:
        if finding.category is Category.SECURITY or reports_credential(finding.title):
            code = f"{finding.quote}\n{_present_code(finding, head)}"
            passwords |= passwords_in(code)
            if reports_credential(finding.title):
                passwords.update(match[2] for match in _LITERAL.finditer(code))
    return passwords


def redacted(value: T, passwords: Collection[str] = ()) -> T:
    """Returns a copy of a text, a Value or a collection of them, without credentials and without `passwords`."""
    return cast(T, _redacted(value, passwords))


def holds_secret(said: object) -> bool:
    """Whether anything in the model's answer, a JSON value, is a credential or is given as a password."""
    if isinstance(said, str):
        return mask(said) != said or bool(passwords_in(said))
    if isinstance(said, dict):
        is_reported = reports_credential(str(said.get("title"))) and _LITERAL.search(str(said.get("quote")))
        return bool(is_reported) or any(holds_secret(item) for name, item in said.items() if name != "signature")
    return isinstance(said, list) and any(map(holds_secret, said))


def _redacted(value: Any, passwords: Collection[str]) -> Any:
    if type(value) is str:
        return redact_known(mask(value), passwords)
    if isinstance(value, list | tuple):
        return type(value)(_redacted(item, passwords) for item in value)
    if isinstance(value, dict):
        return {name: _redacted(item, passwords) for name, item in value.items()}
    if not isinstance(value, BaseModel):
        return value
    if isinstance(value, Finding):
        passwords = {*passwords, *passwords_in(value.quote)}
    fields = {name: _redacted(item, passwords) for name, item in value if name not in _NAMES}
    if isinstance(value, Finding) and fields["suggestion"] != value.suggestion:
        fields["suggestion"] = None  # one click would write the mask into the code
    return value.model_copy(update=fields)


def _present_code(finding: Finding, head: Snapshot) -> str:
    """Returns the finding's lines as they are at the head.

    The quote of an earlier finding is redacted already, and the model may still repeat what it stands for.
    """
    try:
        text = head.text(finding.file) if finding.side is Side.HEAD else None
    except GitError:
        return ""
    return "\n".join(split_lines(text or "")[finding.line - 1 : finding.last_line])
