"""Recording a review in a terminal, for later ones to learn from. This never makes it fail."""

import hashlib
from dataclasses import dataclass

from bot.cli.ledger import Ledger
from bot.cli.ledger.receipts import Receipts, Reviewed
from bot.cli.notices import warn
from bot.domain.errors import InputError
from bot.domain.events import LOCAL_RESULT, Event, analysis_event, finding_events
from bot.domain.finding import DISMISSED, LEARNED, Evidence, Finding
from bot.domain.redaction import redact_known
from bot.domain.report import Report
from bot.review.learning import decisions_in
from bot.settings import Settings


@dataclass(frozen=True)
class Source:
    team: str
    branch: str
    """Or a pull request. Its reviews together count each finding once."""


def record_review(ledger: Ledger, source: Source, report: Report, settings: Settings) -> frozenset[str]:
    """Returns the ids that can now be rated. A finding that learning suppressed is recorded only once it is rated."""
    result_id = f"{LOCAL_RESULT}{_digest(source.branch)}"
    ratable = [*report.findings, *(finding for finding in report.suppressed if {LEARNED, DISMISSED} & {*finding.tags})]
    events = finding_events(source.team, result_id, ratable)
    created = {
        finding.id: ledger.shareable(_by_identity(event, finding, settings))
        for finding, event in zip(ratable, events, strict=True)
    }
    reviewed = Reviewed(branch=source.branch, findings={each.id: _recognisable(each, settings) for each in ratable})
    analysis = [ledger.shareable(_analysis(source.team, result_id, report, settings))] if report.usage.calls else []
    try:
        Receipts(settings.data_dir).keep(ledger.server, created, reviewed)
        ledger.record([*analysis, *(created[finding.id] for finding in report.findings)])
        if report.usage.dollars:
            ledger.add_cost(source.team, report.usage.dollars)
        if not report.usage.reused and (decisions := decisions_in([*report.findings, *report.suppressed])):
            ledger.add_decisions(source.team, decisions)
    except InputError as error:
        warn(f"This review was not recorded. {error}")
        return frozenset()
    return frozenset(created)


def _analysis(team: str, result_id: str, report: Report, settings: Settings) -> Event:
    """Reviews of one branch that made the same findings, and silenced the same, are one analysis."""
    suppressed = tuple(it.but(title=redact_known(it.title, settings.secrets)) for it in report.suppressed)
    report = report.but(suppressed=suppressed)
    event = analysis_event(team, result_id, report, report.findings, settings.review_model, settings.provider)
    ids = [finding.id for finding in report.findings] + [f"{it['lesson']} {it['finding_id']}" for it in event.silenced]
    return event.model_copy(update={"event_id": f"{result_id}-{_digest(*sorted(ids))}"})


def _by_identity(event: Event, finding: Finding, settings: Settings) -> Event:
    """Its index comes from its id and not from its order, so a repeat is the same event, even from another machine."""
    index = int(_digest(finding.id), 16) % 2**31
    texts = "message", "explanation", "code_snippet"
    words = {name: redact_known(event.payload[name], settings.secrets) for name in texts}
    payload = event.payload | words | {"finding_index": index}
    return Event(event_id=f"{payload['result_id']}:{index}", type=event.type, team_id=event.team_id, payload=payload)


def _recognisable(finding: Finding, settings: Settings) -> Finding:
    """The finding, redacted, with only the text that tells it from another."""
    words = {name: redact_known(getattr(finding, name), settings.secrets) for name in ("title", "message", "quote")}
    evidence = Evidence(failure_scenario=redact_known(finding.evidence.failure_scenario, settings.secrets))
    return finding.but(**words, evidence=evidence, suggestion=None, history=(), proof=None, reason=None, precedents=())


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]
