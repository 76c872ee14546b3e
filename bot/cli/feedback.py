"""`keeneye feedback`: rate a finding that was made or imported on this machine."""

import getpass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pathlib import Path

    from bot.cli.ledger.receipts import Receipt


class Rating(StrEnum):
    USEFUL = "useful"
    NOISE = "noise"
    WRONG = "wrong"
    WITHDRAWN = "withdrawn"


def feedback(
    finding_id: Annotated[str, typer.Argument(metavar="FINDING-ID", help="The finding's id, or the start of it.")],
    verdict: Annotated[
        Rating,
        typer.Argument(metavar="useful|noise|wrong|withdrawn", case_sensitive=False, help="It replaces your last one."),
    ],
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. Later reviews are shown it with the finding.")
    ] = None,
) -> None:
    """Rate a finding of a local review or of an imported SARIF file. The vote goes where the finding went.

    A finding that is rated noise or wrong no longer gates on its branch.
    """
    from bot.cli.ledger import open_ledger, place_of
    from bot.cli.ledger.receipts import Receipts
    from bot.cli.notices import say
    from bot.domain.events import Event, EventType
    from bot.domain.redaction import redact_known
    from bot.settings import Settings
    from bot.structure.secrets import mask

    settings = Settings.from_environment()
    receipt = Receipts(settings.data_dir).find(finding_id)
    name, created = receipt.finding_id, receipt.created
    reason = mask(redact_known(reason, settings.secrets)) if reason else None
    about = {field: created.payload[field] for field in ("result_id", "finding_index", "rule_id")}
    said = {"verdict": verdict.value, "actor": _user(), "reason": reason}
    vote = Event(type=EventType.FEEDBACK_RECEIVED, team_id=created.team_id, payload=about | said)
    ledger = open_ledger(settings, receipt.server)
    if effect := _update_gate(settings.data_dir, receipt, verdict, reason):
        say(effect)
    # The finding goes along, in case it was suppressed or never arrived. It counts once.
    recorded = ledger.record([created, vote])
    if recorded.refused:
        raise typer.Exit(3)
    where = "on disk, for now" if recorded.waiting else place_of(ledger)
    say(f"Recorded {name} ({about['rule_id']}) as {verdict} for {created.team_id} {where}.")


def _update_gate(data_dir: "Path", receipt: "Receipt", verdict: Rating, reason: str | None) -> str | None:
    """Dismisses the finding or takes that back, and says what later reviews will do."""
    from bot.cli.ledger.dismissals import Dismissal, Dismissals

    name, reviewed = receipt.finding_id, receipt.reviewed
    dismissals = Dismissals(data_dir, receipt.created.team_id)
    if verdict in (Rating.USEFUL, Rating.WITHDRAWN):
        return f"{name} is no longer dismissed." if dismissals.take_back(name) else None
    if reviewed is None:
        return None
    if not reviewed.branch:
        return f"{name} still gates, since it was not found on a branch. To dismiss it, review a branch and rate it."
    dismissals.add(Dismissal(branch=reviewed.branch, finding=reviewed.findings[name], verdict=verdict, reason=reason))
    return f"{name} is dismissed on {reviewed.branch}. Rating it useful takes that back."


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
