"""The hidden line that ends a comment or review: its name, and the records of its findings."""

import base64
import re
import zlib
from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter

from bot.domain.finding import Evidence
from bot.domain.redaction import redact_known
from bot.domain.text import well_formed
from bot.lifecycle.decisions import MaintainerVote
from bot.lifecycle.states import Due, Withdrawn
from bot.lifecycle.tracking import FindingRecord, TrackedFinding, record_of
from bot.structure.secrets import mask

MAX_TEXT_CHARS = 1000
MAX_STATEMENT_CHARS = 300
MAX_ADDRESSES = 100
MAX_MARKER_CHARS = 12_000
MAX_UNPACKED_BYTES = 1_000_000
_MARKER = re.compile(r"^<!-- keeneye:(finding|review|note) ([\w-]+)(?: ([\w=-]+))? -->\s*$", re.M)
_RECORDS: TypeAdapter[list[FindingRecord]] = TypeAdapter(list[FindingRecord])


def marker(kind: str, name: str, findings: Iterable[TrackedFinding], secrets: Sequence[str]) -> str:
    """Returns the hidden line for a post. Its records are packed, so that no text can act as Markdown or a command."""
    records = [_publishable(record_of(tracked), secrets) for tracked in findings]
    packed = base64.urlsafe_b64encode(zlib.compress(_RECORDS.dump_json(records))).decode()
    fits = 0 < len(packed) <= MAX_MARKER_CHARS * len(records)
    return f"<!-- keeneye:{kind} {name}{f' {packed}' if fits else ''} -->"


def reply_marker(key: str) -> str:
    return f"<!-- keeneye:reply {key} -->"


def name_in(body: str, kind: str) -> str | None:
    """Returns the finding's or the review's id from a post's marker, if that is of this kind."""
    found = _MARKER.search(body)
    return found[2] if found and found[1] == kind else None


def records_in(body: str) -> list[FindingRecord]:
    """Returns the records in a post's marker, or none if it is damaged.

    Use it only on what Keeneye itself posted, since anyone can paste a marker.
    """
    found = _MARKER.search(body)
    try:
        packed = base64.urlsafe_b64decode(found[3] or "" if found else "")
        return _RECORDS.validate_json(zlib.decompressobj().decompress(packed, MAX_UNPACKED_BYTES))
    except (ValueError, zlib.error):
        return []


def _publishable(record: FindingRecord, secrets: Sequence[str]) -> FindingRecord:
    """Returns the record with only what a recheck needs of the finding.

    People's reasons and our own credentials are redacted here, since nothing could do that once it is packed.
    """

    def safe(text: str) -> str:
        return redact_known(mask(well_formed(text)), secrets)[:MAX_TEXT_CHARS]

    def safe_vote(vote: MaintainerVote) -> MaintainerVote:
        statements = tuple(each.but(text=safe(each.text)[:MAX_STATEMENT_CHARS]) for each in vote.statements)
        return vote.but(reason=safe(vote.reason), last_reply="", statements=statements)

    finding = record.tracked.finding
    proof = finding.proof if isinstance(record.tracked.settled, Withdrawn) else None
    finding = finding.but(
        **{name: safe(getattr(finding, name)) for name in ("title", "message", "quote")},
        evidence=Evidence(failure_scenario=safe(finding.evidence.failure_scenario)),
        suggestion=None,
        history=(),
        proof=proof and proof.but(quote=safe(proof.quote)),
    )
    lifecycle = record.tracked.but(finding=finding)
    if len(lifecycle.settled.basis or ()) > MAX_ADDRESSES:
        lifecycle = lifecycle.but(state=Due(was=lifecycle.settled.but(basis=None)))
    return record.but(
        tracked=lifecycle,
        opinions={user: safe_vote(each) for user, each in record.opinions.items()},
        heading=record.heading.but(detail=safe(record.heading.detail)),
    )
