"""The repeats stage: one problem is one finding, within a review and across the reviews of a pull request."""

import asyncio
from collections.abc import Sequence

from bot.domain.finding import CREDENTIAL, REPEAT, Finding, Severity, Stage
from bot.domain.gates import Gates
from bot.domain.text import squash
from bot.llm.model import Tier
from bot.review.detected import reports_credential
from bot.review.identity import is_plainly_same, lines_apart, new_id, resemblance
from bot.review.quotes import Quotes, placed_at
from bot.review.session import ReviewSession, ask_for_rulings
from bot.review.tools import RulingDecision

STAGE = Stage.REPEATS
MIN_CANDIDATE_RESEMBLANCE = 0.4
NEARBY_LINES = 5
MAX_CANDIDATES = 3


async def merge_repeats(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Suppresses each finding that repeats an earlier or a weightier one.

    One that says more than the earlier finding does now takes that one's id instead, and is judged afresh.
    """
    findings = _merge_into_credentials(findings, session.preprocessed.detected)
    known = {each.finding.id: each for each in session.known}
    before = [each.finding for each in session.known]
    originals: dict[str, Finding] = {}
    candidates: dict[str, list[Finding]] = {}
    distinct: list[Finding] = []
    for finding in (finding for finding in findings if not finding.suppressed):
        if original := next((other for other in (*before, *distinct) if is_plainly_same(finding, other)), None):
            originals[finding.id] = original
            continue
        elsewhere = [other for other in distinct if not _listed_together(finding, other)]
        candidates[finding.id] = _candidates(finding, [*before, *elsewhere], session.inputs.gates)
        distinct.append(finding)
    originals |= await _ruled_same(distinct, candidates, session)

    def merged(finding: Finding) -> Finding:
        if not (original := originals.get(finding.id)):
            return finding
        if original.id in known and known[original.id].is_contradicted_by(finding):
            return known.pop(original.id).repeated_as(finding)  # the weightiest comes first, and speaks for the others
        dismissed = original.id in session.inputs.prior.dismissals
        why = "A maintainer dismissed the same problem:" if dismissed else "It is the same problem as"
        return finding.tagged(REPEAT).suppress(STAGE, f'{why} "{original.title}".')

    return list(map(merged, findings))


async def apply_dismissals(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Suppresses each finding that repeats one that was rated down in a terminal, unless it is more severe now.

    It follows the checks, since the severity that was rated is the one that they left. A repeat takes the rated
    finding's id, and any other finding gives that id up, so that an id means one problem on its branch.
    """
    rated = {each.finding.id: each for each in session.inputs.local_dismissals if not each.finding.is_detected}
    if not rated:
        return list(findings)
    before = await asyncio.to_thread(lambda: [_relocated(each.finding, session.quotes) for each in rated.values()])
    standing = [finding for finding in findings if not finding.suppressed]
    originals = {f.id: other for f in standing for other in before if is_plainly_same(f, other)}
    unclaimed = [other for other in before if other not in originals.values()]
    unsure = [finding for finding in standing if finding.id not in originals]
    candidates = {f.id: _candidates(f, unclaimed, session.inputs.gates) for f in unsure}
    originals |= await _ruled_same(unsure, candidates, session)
    taken = {*rated, *(finding.id for finding in findings)}
    unmatched = dict(rated)

    def settled(finding: Finding) -> Finding:
        if (original := originals.get(finding.id)) and (dismissal := unmatched.pop(original.id, None)):
            finding = finding.but(id=original.id)
            is_covered = original.severity.at_least(finding.severity)
            return dismissal.applied_to(finding) if is_covered else finding
        if finding.id in rated and not finding.suppressed:
            finding = finding.but(id=new_id(finding, finding.quote, taken))
            taken.add(finding.id)
        return finding

    return list(map(settled, findings))


def _merge_into_credentials(findings: Sequence[Finding], detected: Sequence[Finding]) -> list[Finding]:
    """Suppresses the model's own reports of the detected credentials. Another flaw on the same line stands."""
    credentials = [each for each in detected if CREDENTIAL in each.tags]

    def merged(finding: Finding) -> Finding:
        same = (each for each in credentials if lines_apart(finding, each) in (0, 1) and not finding.is_about_removal)
        if finding.suppressed or not reports_credential(finding.title) or not (original := next(same, None)):
            return finding
        return finding.tagged(REPEAT).suppress(STAGE, f'It is the same problem as "{original.title}".')

    return list(map(merged, findings))


def _relocated(finding: Finding, quotes: Quotes) -> Finding:
    place = quotes.locate(finding)
    return placed_at(finding, place) if place else finding


def _candidates(finding: Finding, others: Sequence[Finding], gates: Gates) -> list[Finding]:
    """Returns the findings that it may repeat. None is under another gate, since a merged finding has one file."""
    gate = gates.fail_on(finding.file)
    near = [other for other in others if gates.fail_on(other.file) is gate and _may_be_same(finding, other)]
    return sorted(near, key=lambda other: -resemblance(finding, other))[:MAX_CANDIDATES]


async def _ruled_same(
    findings: Sequence[Finding], candidates: dict[str, list[Finding]], session: ReviewSession
) -> dict[str, Finding]:
    """Asks the small model which findings repeat a candidate, and returns the originals by the repeat's id.

    Each pair gets its own ruling, since the one that is closest in words need not be the one that is repeated.
    """
    pairs = {f"{f.id}:{other.id}": (f, other) for f in findings for other in candidates.get(f.id, ())}
    asked = [finding.but(id=name) for name, (finding, _) in pairs.items()]
    others = {name: other for name, (_, other) in pairs.items()}
    # Its header and its cost count as the meta-review's, which is the small model's other work.
    rulings, _ = await ask_for_rulings(asked, session, Stage.META_REVIEW, Tier.META, "repeats", suspects=others)
    same = {name for name, ruling in rulings.items() if ruling.decision is RulingDecision.REJECT}
    return {finding.id: other for name, (finding, other) in reversed(pairs.items()) if name in same}


def _listed_together(finding: Finding, other: Finding) -> bool:
    """Whether one answer listed both, and so meant them as two. A sweep's suggestions are trusted to be new too."""
    same_pass = finding.found_in is other.found_in or finding.severity is Severity.SUGGESTION
    return same_pass and (finding.batch, finding.finder) == (other.batch, other.finder)


def _may_be_same(finding: Finding, other: Finding) -> bool:
    apart = lines_apart(finding, other)
    return (
        (apart is not None and apart <= NEARBY_LINES)
        or squash(finding.quote) == squash(other.quote)
        or resemblance(finding, other) >= MIN_CANDIDATE_RESEMBLANCE
    )
