"""Offering exemplars that the team can commit: from a finding, or from what maintainers keep asking for."""

from bot.github.messages import replies as say
from bot.github.messages.links import ExemplarFile
from bot.github.messages.proposals import NO_SUCH_PROPOSAL, declined, proposed_rules
from bot.lifecycle.threads import Status, Thread
from bot.policy.drafting import draft_exemplar
from bot.policy.exemplars import to_yaml
from bot.store import listings, proposals
from bot.store.scope import EVERYTHING
from workers.steps.code import fetch_code
from workers.steps.desk import Desk


async def offer_exemplar(desk: Desk, thread: Thread, reason: str) -> str:
    """A finding that was dismissed or withdrawn becomes a false positive, and any other a true one."""
    pull = await desk.pull()
    code = await fetch_code(desk, pull)
    objection = thread.dismissal
    if objection and objection.how == "resolve" and not objection.reason:  # people also resolve what they agree with
        objection = None
    silences = objection is not None or thread.status is Status.WITHDRAWN
    exemplar = draft_exemplar(thread.finding, not silences, reason or (objection.reason if objection else ""))
    links, file = desk.links(pull.head.sha), ExemplarFile(pull.base.repo.default_branch, code.policy.exemplars_file)
    return say.exemplar(to_yaml(exemplar), silences, links, file)


async def list_proposals(desk: Desk) -> str | None:
    async with desk.work.read() as tx:
        if not (proposed := await proposals.of_team(tx, desk.repository.id)):
            return None
        status = await listings.policy_status(tx, EVERYTHING, desk.repository.id)
    file = ExemplarFile((await desk.pull()).base.repo.default_branch, status.exemplars_file)
    return proposed_rules(proposed, file, desk.links(""))


async def decline_proposal(desk: Desk, text: str) -> str:
    rule_id = text.partition(" ")[0].strip("`.,").lower()
    async with desk.work.write() as tx:
        return declined(rule_id) if await proposals.decline(tx, desk.repository.id, rule_id) else NO_SUCH_PROPOSAL
