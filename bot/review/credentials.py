"""Findings about committed credentials. Code makes and closes them, since the model never sees a credential."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from bot.domain.finding import CREDENTIAL, REPEAT, Category, Evidence, Finding, Severity, Stage
from bot.domain.phrases import count
from bot.review.identity import lines_apart
from bot.review.subject import Subject
from bot.structure.credentials import Credential

MAX_FINDINGS = 20
"""Any further credentials share one finding."""

_SECRET = re.compile(r"secret|credential|token|passw|passphrase|\bkeys?\b", re.IGNORECASE)
_COMMITTED = re.compile(r"hard.?cod|commit|checked.in|embedded|in (?:the )?(?:source|code|repo)", re.IGNORECASE)
_ADVICE = (
    "Revoke or rotate it, and read the new one from the environment or a secret store. Deleting the line is not "
    "enough once it is pushed, since git's history keeps it."
)


def credential_findings(credentials: Sequence[Credential], subject: Subject) -> Iterator[Finding]:
    """One for each value, in a file that has a gate if it stands in any."""
    known = {each.finding.id for each in subject.earlier.tracked}

    def rank(credential: Credential) -> tuple[bool, bool]:
        return not subject.gates.blocks(Severity.CRITICAL, credential.path), _id([credential]) not in known

    by_value: dict[tuple[str, ...], Credential] = {}
    for credential in sorted(credentials, key=rank):
        by_value.setdefault(credential.pieces, credential)
    ordered = list(by_value.values())
    for credential in ordered[:MAX_FINDINGS]:
        what = f"This change adds what looks like a real credential (`{credential.kind}`)."
        yield _finding([credential], "Rotate and remove this committed credential", what)
    if rest := ordered[MAX_FINDINGS:]:
        places = ", ".join(f"`{each.path}:{each.line}`" for each in rest[:MAX_FINDINGS])
        title = f"Rotate and remove {count(len(rest), 'more committed credential')}"
        yield _finding(rest, title, f"The first are at {places}.")


def merge_into_credentials(findings: Sequence[Finding], detected: Sequence[Finding]) -> list[Finding]:
    """Suppresses the model's own reports of them. Another flaw on the same line stands."""
    credentials = [each for each in detected if CREDENTIAL in each.tags]

    def merged(finding: Finding) -> Finding:
        same = (each for each in credentials if lines_apart(finding, each) in (0, 1) and not finding.is_about_removal)
        if finding.suppressed or not reports_credential(finding.title) or not (original := next(same, None)):
            return finding
        return finding.tagged(REPEAT).suppress(Stage.GROUND, f'It is the same problem as "{original.title}".')

    return list(map(merged, findings))


def reports_credential(title: str) -> bool:
    """Whether a finding's title says that a credential stands in the code."""
    return bool(_SECRET.search(title) and _COMMITTED.search(title))


def _finding(credentials: Sequence[Credential], title: str, what: str) -> Finding:
    return Finding(
        id=_id(credentials),
        severity=Severity.CRITICAL,
        confidence=1,
        category=Category.SECURITY,
        file=credentials[0].path,
        line=credentials[0].line,
        title=title,
        message=f"{what} {_ADVICE}",
        quote=credentials[0].quote,
        evidence=Evidence(failure_scenario="Anyone who can read the repository, a fork or a clone of it can use it."),
        tags=(CREDENTIAL,),
    )


def _id(credentials: Sequence[Credential]) -> str:
    """From the value, so that it follows any move, and a dismissal covers no other value on that line."""
    values = "\n".join(sorted("".join(each.pieces) for each in credentials)).encode(errors="replace")
    return hashlib.sha256(values).hexdigest()[:12]
