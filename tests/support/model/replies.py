"""What the scripted model can answer.

Wherever a reply is wanted, a function will also do: it is given the ModelRequest, and returns a reply.
"""

from dataclasses import dataclass, field, replace

USUAL = None
"""What the model would have answered unscripted: `model.on("find", USUAL, http_error(500))`."""

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Reply:
    """One assistant turn, to which the model adds a thinking block. `say(...) + call(...)` joins two into one."""

    blocks: tuple[dict, ...] = ()
    stop_reason: str | None = None
    """By default `tool_use` or `end_turn`, as the blocks imply."""
    cut: bool = False
    """Only the first half of the last block is sent."""
    category: str | None = None
    """Of a refusal."""
    breakdown: str | None = None
    """In place of the stream's last events: "ends early", "disconnects", or the type of an error event."""
    usage: dict = field(default_factory=dict)
    """Overrides the counted tokens: `report().costing(output_tokens=1_000_000)`."""

    def __add__(self, other):
        return replace(other, blocks=self.blocks + other.blocks)

    def costing(self, **usage):
        return replace(self, usage=usage)


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    headers: dict
    code: str | None = None

    @property
    def body(self):
        error = {"type": ERROR_TYPES.get(self.status, "api_error"), "message": self.message}
        return {"type": "error", "error": error | ({"details": {"error_code": self.code}} if self.code else {})}


def say(text):
    """Plain text."""
    return Reply(({"type": "text", "text": text},))


def call(tool, /, **arguments):
    """A call of any tool, with any arguments, valid or not: `call("search", pattern="instalment")`."""
    return Reply(({"type": "tool_use", "name": tool, "input": arguments},))


def call_with_json(tool, text):
    """A call whose input is sent as this very text, which need not be JSON."""
    return Reply(({"type": "tool_use", "name": tool, "input": text},))


def report(*findings, summary="Adds instalment plans.", **more):
    """Ends `find` or `sweep` with exactly these findings, whether or not the model was shown their code."""
    findings = [{key: value for key, value in finding.items() if key != "cue"} for finding in findings]
    return call("report_findings", summary=summary, findings=findings, **more)


def verdict(decision, **fields):
    """The same verdict on every finding under check: `verdict("downgrade", severity="minor", **REAL_QUOTE)`."""
    return lambda request: verdicts(**dict.fromkeys(request.finding_ids, {"decision": decision} | fields))


def verdicts(**by_id):
    """Verdicts on the named findings only: `verdicts(F1="confirm", F2={"decision": "reject", **REAL_QUOTE})`."""
    entries = [
        {"id": name, "reason": "Traced it through the code."} | ({"decision": entry} if type(entry) is str else entry)
        for name, entry in by_id.items()
    ]
    return call("report_verdicts", verdicts=entries)


def stance(name):
    """The reading of a reply: `stance("disagrees")`."""
    return call("report_stance", gist="What they make of it.", stance=name)


def stopped(reason, partial=None):
    """Stops for this reason (`max_tokens`, `refusal`, `pause_turn`...) halfway through `partial`, or after thinking."""
    return replace(partial or Reply(), stop_reason=reason, cut=True)


def refusal(category="cyber", partial=None):
    """A safety filter stops the answer."""
    return replace(stopped("refusal", partial), category=category)


def ends_early(partial=None):
    """The stream closes cleanly after `partial`, without a stop reason."""
    return replace(partial or Reply(), breakdown="ends early")


def disconnects(partial=None):
    """The connection drops after `partial`."""
    return replace(partial or Reply(), breakdown="disconnects")


def stream_error(error_type="overloaded_error", partial=None):
    """Status 200, then `partial`, then an error event."""
    return replace(partial or Reply(), breakdown=error_type)


def http_error(status, message="The scripted model refuses.", headers=None, code=None):
    """An error before any stream opens: `http_error(429, headers={"retry-after": "1"})`."""
    return HttpError(status, message, headers or {}, code)
