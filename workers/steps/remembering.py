"""Turning a finding into an exemplar that the team can commit."""

from bot.github.messages import replies as say
from bot.github.messages.links import ExemplarFile
from bot.lifecycle.threads import Thread
from bot.policy.drafting import draft_exemplar
from bot.policy.exemplars import to_yaml
from workers.steps.code import fetch_code
from workers.steps.desk import Desk


async def offer_exemplar(desk: Desk, thread: Thread, reason: str) -> str:
    """A finding that was voted down becomes a false positive, and any other a true one."""
    pull = await desk.pull()
    code = await fetch_code(desk, pull)
    objection = thread.dismissal
    exemplar = draft_exemplar(thread.finding, objection is None, reason or (objection.reason if objection else ""))
    links, file = desk.links(pull.head.sha), ExemplarFile(pull.base.repo.default_branch, code.policy.exemplars_file)
    return say.exemplar(to_yaml(exemplar), objection is not None, links, file)
