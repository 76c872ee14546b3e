"""Reading what a maintainer's reply makes of a finding."""

import json
import logging
from collections.abc import Sequence

from bot.assets import asset
from bot.domain.finding import Finding
from bot.lifecycle.decisions import EXCUSES, Stance
from bot.llm.conversation import finished_reply
from bot.llm.meter import Meter
from bot.llm.model import ModelError, Request, Tier
from bot.llm.prompts import render
from bot.review.subject import Remark

log = logging.getLogger(__name__)

MAX_REMARKS = 7
ANSWER_TOKENS = 4000


async def read_stance(finding: Finding, remarks: Sequence[Remark], meter: Meter, dismisses: bool) -> Stance | None:
    """Returns the stance of the last remark, or None if the model failed, answered in prose or could not tell.

    With `dismisses` the remark is the reason of a dismissal, which counts only if it is a reason to leave the code.
    """
    tool = json.loads(asset("prompts/listen/tool.json").read_text("utf-8"))
    system = [{"type": "text", "text": render("listen/system")}]
    thread = render("listen/thread", finding=finding, remarks=remarks[-MAX_REMARKS:], dismisses=dismisses)
    request = Request("listen", Tier.META, "low", [tool], system, [{"role": "user", "content": thread}], ANSWER_TOKENS)
    try:
        reply = await finished_reply(meter, request)
    except ModelError as error:
        log.warning("A reply was not read. %s", error)
        return None
    given = [
        it["input"].get("stance") for it in reply.content if it["type"] == "tool_use" and it["name"] == tool["name"]
    ]
    counted = EXCUSES if dismisses else Stance
    return next((stance for stance in counted if given == [stance]), None)
