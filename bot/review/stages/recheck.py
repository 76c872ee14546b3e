"""The recheck stage: following earlier findings to the new head, and ruling again on those whose code has changed."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.changes.change import FileChange
from bot.changes.git import GitError
from bot.domain.finding import Finding, Proof, Severity, Side, Stage
from bot.lifecycle.states import (
    Cleared,
    CodeChanged,
    Due,
    FindingLifecycle,
    Found,
    FoundLowered,
    PushKind,
    Refuted,
    apply,
    is_due,
)
from bot.llm.model import ModelError, Tier
from bot.review.incremental import bases_of, bears_on
from bot.review.quotes import Quotes, placed_at
from bot.review.session import ReviewSession, ask_and_record, lower_severity, proof_in, reason_of
from bot.review.tools import Ruling, RulingDecision
from bot.structure.digests import digests

STAGE = Stage.RECHECK


@dataclass(frozen=True)
class RecheckResult:
    findings: Sequence[FindingLifecycle]
    error: ModelError | None = None
    """Why some are still due."""


async def recheck(session: ReviewSession, may_ask: bool) -> RecheckResult:
    """Follows the earlier findings to this head, and has the model rule on those that are due.

    A finding that gets no ruling stays due, and the next review tries again.
    """
    known = await asyncio.to_thread(_followed, session)
    due = {each.finding.id: each for each in known if isinstance(each.state, Due)}
    if not (due and may_ask):
        return RecheckResult(known)
    asked = [each.claim.but(batch=_batch_for(each.finding, session)) for each in due.values()]
    replies = session.inputs.prior.replies
    rulings, error = await ask_and_record(asked, session, STAGE, Tier.REVIEW, earlier=due, replies=replies)
    ruled = await asyncio.to_thread(_ruled, [(due[name], ruling) for name, ruling in rulings.items()], session)
    unruled = {name: each.but(finding=each.finding.noted(STAGE, f"Not checked. {error}")) for name, each in due.items()}
    updated = unruled | ruled
    return RecheckResult([updated.get(each.finding.id, each) for each in known], error)


def _followed(session: ReviewSession) -> list[FindingLifecycle]:
    """Returns the earlier findings at their present lines, and due where they have to be."""
    inputs, prior = session.inputs, session.inputs.prior
    known = _with_bases([each for each in prior.tracked if not each.finding.is_detected], session)
    present = digests(inputs.change.head, {address for each in known for address in each.settled.basis or ()})
    edits = [it for it in prior.moved.files if not it.outputs_only] if prior.moved else session.preprocessed.fresh
    steps = {file.old_path: file for file in prior.moved.files} if prior.moved else {}
    same_tree = prior.moved is not None and prior.moved.base.entries == inputs.change.head.entries
    otherwise = PushKind.UNRELATED if edits else PushKind.NOTHING if same_tree else PushKind.INHERITED
    afresh = not prior.patches and bool(session.preprocessed.fresh) and not inputs.focus  # a focus only adds findings

    def marked(each: FindingLifecycle) -> FindingLifecycle:
        related = (afresh and each.is_open) or any(bears_on(each.finding, file) for file in edits)
        push = PushKind.RELATED if related else otherwise
        return apply(each, CodeChanged()) if is_due(each, present, push, inputs.gates) else each

    return [each.but(finding=_moved(each.finding, steps, session.quotes)) for each in map(marked, known)]


def _with_bases(known: Sequence[FindingLifecycle], session: ReviewSession) -> list[FindingLifecycle]:
    """Gives each finding that was stored without a basis one from the last reviewed commit, if that can be read."""
    moved = session.inputs.prior.moved
    lacking = [each.finding for each in known if not isinstance(each.state, Due) and each.state.basis is None]
    bases = bases_of(lacking, moved.base) if moved else {}
    return [
        each.but(state=each.state.but(basis=bases[each.finding.id])) if each.finding.id in bases else each
        for each in known
    ]


def _moved(finding: Finding, steps: dict[str | None, FileChange], quotes: Quotes) -> Finding:
    if step := steps.get(finding.file):
        line = step.shifted(finding.line) if finding.side is Side.HEAD else finding.line
        finding = finding.but(file=step.path, line=line, end_line=None, suggestion=None)
    if finding.proof and (step := steps.get(finding.proof.file)):
        finding = finding.but(proof=finding.proof.but(file=step.path))
    place = quotes.locate(finding)
    return placed_at(finding, place) if place and place.removed == finding.is_about_removal else finding


def _batch_for(finding: Finding, session: ReviewSession) -> int:
    bearing = (n for n, batch in enumerate(session.batches) if any(bears_on(finding, file) for file in batch.files))
    return next(bearing, 0)


def _ruled(rulings: Sequence[tuple[FindingLifecycle, Ruling]], session: ReviewSession) -> dict[str, FindingLifecycle]:
    events = [(tracked, _event(tracked, ruling, session)) for tracked, ruling in rulings]
    watched = {tracked.finding.id: tracked.settled.basis or () for tracked, _ in rulings}
    bases = bases_of([event.finding for _, event in events], session.inputs.change.head, watched)
    return {
        tracked.finding.id: apply(tracked, replace(event, basis=bases[tracked.finding.id])) for tracked, event in events
    }


def _event(tracked: FindingLifecycle, ruling: Ruling, session: ReviewSession) -> Found | FoundLowered | Cleared:
    """Turns a ruling into a lifecycle event, checking its quote. The basis is filled in afterwards."""
    claim, quotes, why = tracked.claim, session.quotes, reason_of(ruling)
    proof = None if ruling.decision is RulingDecision.CONFIRM else _proof(ruling, claim, quotes)
    if ruling.decision is RulingDecision.REJECT:
        on_trust = tracked.is_withdrawn_on_trust(session.inputs.gates)
        if proof or on_trust or not quotes.is_as_found(claim):
            fixed = tracked.finding.but(proof=proof).noted(STAGE, f"Fixed. {why}")
            return Cleared(fixed, None, session.inputs.prior.head)
        return Found(
            claim.but(proof=None).noted(STAGE, f"Still open, since no code was shown that fixes it. {why}"), None
        )
    policy = session.inputs.policy
    strict = policy.config.strict and claim.severity is Severity.CRITICAL
    was_lowered = tracked.finding.severity is not claim.severity or isinstance(tracked.settled, Refuted)
    if proof and was_lowered and not strict and (severity := lower_severity(claim, ruling, policy.exemplars)):
        lowered = claim.but(severity=severity, proof=proof).noted(STAGE, f"Still less than {claim.severity}. {why}")
        return FoundLowered(lowered, None, claim.severity)
    return Found(_requoted(claim.but(proof=None), ruling, quotes).noted(STAGE, f"Still open. {why}"), None)


def _proof(ruling: Ruling, finding: Finding, quotes: Quotes) -> Proof | None:
    """Returns the ruling's own quote, of present or of removed code, or else the last ruling's if that still holds."""
    try:
        return (
            proof_in(ruling, finding, quotes)
            or quotes.removal(ruling.quote or "", ruling.quote_file or finding.file)
            or (finding.proof if finding.proof and quotes.proves(finding.proof, finding) else None)
        )
    except GitError:
        return None


def _requoted(finding: Finding, ruling: Ruling, quotes: Quotes) -> Finding:
    """Moves the finding to the line where the problem is now, if its own line was rewritten."""
    place = quotes.locate(finding)
    if place and place.whole_lines and place.removed == finding.is_about_removal:
        return finding
    now = quotes.locate(finding.but(file=ruling.quote_file or finding.file, quote=ruling.quote or ""))
    return placed_at(finding, now).but(quote=now.code) if now else finding
