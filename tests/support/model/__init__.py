"""The scripted model (fixture `model`): a Messages API on loopback, for the real anthropic client.

Left alone, it reports those of `model.findings` whose file and quote it was shown, confirms every finding that it is
asked to check, makes nothing of a plain reply, and answers a question with `model.reply_text`. A test scripts only what
should go otherwise:

    model.findings = [finding(severity="critical")]
    model.on("find", call("read_file", path="billing/plans.py"))    # first this, then as usual
    model.on("second-look", verdict("reject", **REAL_QUOTE))
    model.always("meta-review", http_error(404))
    model.refuses = {"shellcode": "cyber"}                          # see also `limit`, `credit`, `workspaces`
    slow = model.hold("find")                                       # slow.wait_until_reached(), slow.release()
    ...
    assert model.stages == ["find", "find", "second-look"]
    assert "CI Boundary" in model.shown("find")

`replies.py` and `lessons.py` list all that it can answer. The test fails if a reply queued with `on` was never asked
for, or if a request broke one of the API's rules (`rules.py`).
"""

from tests.support.model.replies import (
    USUAL,
    Reply,
    call,
    call_with_json,
    disconnects,
    ends_early,
    http_error,
    refusal,
    report,
    say,
    stance,
    stopped,
    stream_error,
    verdict,
    verdicts,
)
from tests.support.model.request import ModelRequest
from tests.support.model.scripted import ScriptedModel
from tests.support.sample import REAL_QUOTE, finding

__all__ = [
    "REAL_QUOTE",
    "USUAL",
    "ModelRequest",
    "Reply",
    "ScriptedModel",
    "call",
    "call_with_json",
    "disconnects",
    "ends_early",
    "finding",
    "http_error",
    "refusal",
    "report",
    "say",
    "stance",
    "stopped",
    "stream_error",
    "verdict",
    "verdicts",
]
