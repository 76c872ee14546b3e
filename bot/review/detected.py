"""Makes and closes the findings that need no model: packages from a new source, and committed credentials."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.changes.change import Change
from bot.changes.snapshot import split_lines
from bot.domain.finding import CREDENTIAL, NEW_SOURCE, Category, Evidence, Finding, Severity
from bot.domain.phrases import count
from bot.lifecycle.states import Cleared, FindingLifecycle, Found, apply, track
from bot.review.inputs import PriorFindings, ReviewInput
from bot.structure.classify import ClassifiedFiles
from bot.structure.credentials import AddedCredential
from bot.structure.dependencies import PackageChange, PackageUpdate

MAX_SOURCES = 10
"""In one lock file. Any further ones share a finding."""
MAX_NAMED = 5
MAX_QUOTE_CHARS = 300

MAX_CREDENTIAL_FINDINGS = 20
"""Any further credentials share one finding."""

_SECRET = re.compile(r"secret|credential|token|passw|passphrase|\bkeys?\b", re.IGNORECASE)
_COMMITTED = re.compile(r"hard.?cod|commit|checked.in|embedded|in (?:the )?(?:source|code|repo)", re.IGNORECASE)
_CREDENTIAL_ADVICE = (
    "Revoke or rotate it, and read the new one from the environment or a secret store. Deleting the line is not "
    "enough once it is pushed, since git's history keeps it."
)


def track_detected(present: Sequence[Finding], prior: PriorFindings) -> list[FindingLifecycle]:
    """Opens each detected finding that the head has, at its present line, and closes those that it no longer has."""
    known = {each.finding.id: each for each in prior.tracked if each.finding.is_detected}
    tracked = {name: apply(each, Cleared(each.finding, {}, prior.head)) for name, each in known.items()}
    for finding in present:
        found = Found(finding, {})
        tracked[finding.id] = apply(known[finding.id], found) if finding.id in known else track(found)
    return list(tracked.values())


def split_dismissed(present: Sequence[Finding], inputs: ReviewInput) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Splits detected findings into those that stand and those that were dismissed in a terminal, by their ids."""
    rated = {each.finding.id: each for each in inputs.local_dismissals}
    dismissed = {
        finding.id: rating.applied_to(finding)
        for finding in present
        if (rating := rated.get(finding.id)) and rating.finding.severity.at_least(finding.severity)
    }
    return tuple(finding for finding in present if finding.id not in dismissed), tuple(dismissed.values())


def credential_findings(credentials: Sequence[AddedCredential], inputs: ReviewInput) -> Iterator[Finding]:
    """Yields one finding for each credential, placed in a file that has a gate if it stands in any."""
    known = {each.finding.id for each in inputs.prior.tracked}

    def rank(credential: AddedCredential) -> tuple[bool, bool]:
        return not inputs.gates.blocks(Severity.CRITICAL, credential.path), _credential_id([credential]) not in known

    by_value: dict[tuple[str, ...], AddedCredential] = {}
    for credential in sorted(credentials, key=rank):
        by_value.setdefault(credential.pieces, credential)
    ordered = list(by_value.values())
    for credential in ordered[:MAX_CREDENTIAL_FINDINGS]:
        what = f"This change adds what looks like a real credential (`{credential.kind}`)."
        yield _credential_finding([credential], "Rotate and remove this committed credential", what)
    if rest := ordered[MAX_CREDENTIAL_FINDINGS:]:
        places = ", ".join(f"`{each.path}:{each.line}`" for each in rest[:MAX_CREDENTIAL_FINDINGS])
        title = f"Rotate and remove {count(len(rest), 'more committed credential')}"
        yield _credential_finding(rest, title, f"The first are at {places}.")


def source_findings(change: Change, files: ClassifiedFiles) -> Iterator[Finding]:
    """Yields one finding for each new source in each lock file, however many packages come from it."""
    others = (file for file in files.reviewed if files.packages and file.path not in files.packages)
    declared = "\n".join(line.text for file in others for line in file.added).lower()
    for path, changes in files.packages.items():
        by_source: dict[str, list[PackageChange]] = defaultdict(list)
        for each in changes:
            # To add a package and name its source in the manifest is what people do, in plain sight.
            if each.update is PackageUpdate.NEW_SOURCE and (each.old_versions or not _is_declared(each, declared)):
                by_source[each.new_source].append(each)
        groups = list(by_source.values())
        rest = [each for group in groups[MAX_SOURCES:] for each in group]
        for group in filter(None, [*groups[:MAX_SOURCES], rest]):
            expected = all(each.source_is_known or _is_declared(each, declared) for each in group)
            yield _source_finding(change, path, group, Severity.MINOR if expected else Severity.MAJOR)


def reports_credential(title: str) -> bool:
    """Whether a finding's title says that a credential stands in the code."""
    return bool(_SECRET.search(title) and _COMMITTED.search(title))


def _is_declared(package: PackageChange, added_text: str) -> bool:
    return _source_key(package) in added_text


def _source_key(package: PackageChange) -> str:
    """Returns the part of a source that any way of writing it has: a repository's `owner/name`, or else the host."""
    host, _, path = package.new_source.lower().removeprefix("http://").partition("/")
    return path if "/" in path else host


def _source_finding(change: Change, path: str, packages: Sequence[PackageChange], severity: Severity) -> Finding:
    sources = list(dict.fromkeys(each.new_source for each in packages))
    before = [source for each in packages for source in each.old_sources]
    names = [each.name for each in packages if each.name]
    moved = f" It came from {_listed(before)}." if before else " No package in this file came from there before."
    line, quote = _source_line(change, path, packages[0])
    return Finding(
        id=hashlib.sha256("\n".join([path, *sources]).encode(errors="replace")).hexdigest()[:12],
        severity=severity,
        confidence=1,
        category=Category.SECURITY,
        file=path,
        line=line,
        title=f"{count(len(set(names)) or 1, 'package')} would be installed from a new source",
        message=(
            f"The lock file now fetches {_listed(names) or 'a package'} from {_listed(sources)}.{moved} "
            "If you did not mean that, restore the file and write it again with the package manager."
        ),
        quote=quote,
        evidence=Evidence(failure_scenario="Whoever controls that source decides what code runs at the next install."),
        tags=(NEW_SOURCE,),
    )


def _source_line(change: Change, path: str, package: PackageChange) -> tuple[int, str]:
    """Returns the line that names the new source, and an added one if there is any."""
    added = [(line.new or 1, line.text) for line in change.by_path[path].added]
    lines = added or list(enumerate(split_lines(change.head.text(path) or ""), 1))
    words = _source_key(package), package.new_source.lower().rpartition("/")[2]
    number, text = max(lines, key=lambda line: sum(word in line[1].lower() for word in words), default=(1, ""))
    start = 0 if len(text) <= MAX_QUOTE_CHARS else max(0, text.lower().find(words[0]) - MAX_QUOTE_CHARS // 2)
    return number, text[start : start + MAX_QUOTE_CHARS]


def _listed(names: Sequence[str]) -> str:
    distinct = [name.replace("`", "")[:200] for name in dict.fromkeys(names)]
    more = f" and {len(distinct) - MAX_NAMED:,} more" if len(distinct) > MAX_NAMED else ""
    return ", ".join(f"`{name}`" for name in distinct[:MAX_NAMED]) + more


def _credential_finding(credentials: Sequence[AddedCredential], title: str, what: str) -> Finding:
    return Finding(
        id=_credential_id(credentials),
        severity=Severity.CRITICAL,
        confidence=1,
        category=Category.SECURITY,
        file=credentials[0].path,
        line=credentials[0].line,
        title=title,
        message=f"{what} {_CREDENTIAL_ADVICE}",
        quote=credentials[0].quote,
        evidence=Evidence(failure_scenario="Anyone who can read the repository, a fork or a clone of it can use it."),
        tags=(CREDENTIAL,),
    )


def _credential_id(credentials: Sequence[AddedCredential]) -> str:
    """Makes an id from the values, so that it follows any move, and a dismissal covers no other value on that line."""
    values = "\n".join(sorted("".join(each.pieces) for each in credentials)).encode(errors="replace")
    return hashlib.sha256(values).hexdigest()[:12]
