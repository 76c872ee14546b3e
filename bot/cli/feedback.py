"""Carries out `keeneye feedback` and `keeneye lessons`: a person's say in what later reviews keep quiet about."""

import getpass
from pathlib import Path

from bot.cli.backends import location_of, open_backend, resolve_team
from bot.cli.commands.learning import FeedbackVerdict
from bot.cli.console import say
from bot.cli.data_folder import Dismissals, FindingReceipt, Receipts, StoredDismissal
from bot.domain.errors import InputError
from bot.domain.events import Event, EventType
from bot.domain.redaction import redact_known
from bot.settings import Settings
from bot.structure.secrets import mask


def rate_finding(finding_id: str, verdict: FeedbackVerdict, reason: str | None) -> int:
    """Records a vote where the finding went, and returns the exit code."""
    settings = Settings.from_environment()
    receipt = Receipts(settings.data_dir).find(finding_id)
    name, created = receipt.finding_id, receipt.created
    reason = mask(redact_known(reason, settings.secrets)) if reason else None
    about = {field: created.payload[field] for field in ("result_id", "finding_index", "rule_id")}
    said = {"verdict": verdict.value, "actor": _user(), "reason": reason}
    vote = Event(type=EventType.FEEDBACK_RECEIVED, team_id=created.team_id, payload=about | said)
    backend = open_backend(settings, receipt.server)
    if effect := _update_gate(settings.data_dir, receipt, verdict, reason):
        say(effect)
    # The finding goes along, in case it was suppressed or never arrived. It counts once.
    recorded = backend.record([created, vote])
    if recorded.refused:
        return 3
    where = "on disk, for now" if recorded.waiting else location_of(backend)
    say(f"Recorded {name} ({about['rule_id']}) as {verdict} for {created.team_id} {where}.")
    return 0


def switch_lesson(lesson_id: str, team: str | None, server: str | None, off: bool) -> None:
    backend = open_backend(Settings.from_environment(), server)
    team = resolve_team(backend, team)
    lesson = backend.switch_lesson(team, lesson_id.strip().lower(), off)
    if lesson is None:
        raise InputError(
            f"{team} has no lesson {lesson_id!r} {location_of(backend)}. "
            "`keeneye stats`, with the same --team and --server, shows each lesson's id."
        )
    state = "off" if off else "on" if lesson.in_force else "on, but applies only once the votes bear it out"
    say(f"Lesson {lesson.id} of {team} is {state}: {lesson.sentence}")


def _update_gate(data_dir: Path, receipt: FindingReceipt, verdict: FeedbackVerdict, reason: str | None) -> str | None:
    """Dismisses the finding or takes that back, and says what later reviews will do."""
    name, reviewed = receipt.finding_id, receipt.reviewed
    dismissals = Dismissals(data_dir, receipt.created.team_id)
    if verdict in (FeedbackVerdict.USEFUL, FeedbackVerdict.WITHDRAWN):
        return f"{name} is no longer dismissed." if dismissals.remove(name) else None
    if reviewed is None:
        return None
    if not reviewed.branch:
        return f"{name} still gates, since it was not found on a branch. To dismiss it, review a branch and rate it."
    dismissals.add(
        StoredDismissal(branch=reviewed.branch, finding=reviewed.findings[name], verdict=verdict, reason=reason)
    )
    return f"{name} is dismissed on {reviewed.branch}. Rating it useful takes that back."


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
