"""The script, and the server that follows it."""

import threading
import time
from collections import defaultdict, deque

from tests.support.model import rules, stream
from tests.support.model.cache import PromptCache, tokens
from tests.support.model.lessons import by_title
from tests.support.model.replies import USUAL, HttpError, http_error, refusal, report, say, verdict
from tests.support.model.request import ModelRequest
from tests.support.sample import finding
from tests.support.server import Response, json_response
from tests.support.waiting import Hold, until

NO_CREDIT = (
    "Your credit balance is too low to access the Anthropic API. "
    "Please go to Plans & Billing to upgrade or purchase credits."
)
ORGANISATION = "0b6e1c52-7d0a-4f0e-9a53-2f6c1d8e4b77"
NO_WORKSPACE = (
    "anthropic-workspace-id is required when authenticating with an identity-linked API key; "
    "send the id of the workspace this request acts in."
)


class ScriptedModel:
    api_key = "sk-ant-scripted-model-key-for-tests"

    def __init__(self, server):
        self.url = server.url
        self.findings = [finding()]
        self.reply_text = "`plan_months` defaults to 0, and nothing checks it before the division."
        self.workspaces = ()
        """The ids of the workspaces that the key spans. With any, each request has to name one."""
        self.credit = True
        self.refuses = {}
        """From a text to the category under which a request that holds it is refused, by all but `lenient` models."""
        self.lenient = set()
        self.requests = []
        """Each ModelRequest, in the order of arrival, whatever its answer."""
        self._queued = defaultdict(deque)
        self._standing = {}
        self._buckets = {}
        self._holds = []
        self._violations = []
        self._cache = PromptCache()
        self._lock = threading.Lock()
        self._server = server
        server.answer = self._answer

    @property
    def env(self):
        """The variables that aim Keeneye at this model."""
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.api_key}

    # Scripting

    def on(self, stage, *replies):
        """Answers the next requests of this stage with these replies, one each."""
        self._queued[_known(stage)].extend(replies)

    def always(self, stage, reply):
        """Answers this whenever the stage has nothing queued. `always(stage, USUAL)` undoes it."""
        self._standing[_known(stage)] = reply

    def hold(self, stage, reply=USUAL):
        """Queues a reply that is kept back until the returned Hold is released."""
        hold = Hold()
        self._holds.append(hold)
        self.on(stage, lambda request: hold.block() or reply)
        return hold

    def limit(self, name, input_tokens, seconds=60):
        """Gives the model of this name a rate limit: so many input tokens in so many seconds."""
        self._buckets[name] = TokenBucket(input_tokens, seconds)

    # What it saw

    @property
    def stages(self):
        """Without the sweep, which follows every `find` and usually has nothing to add."""
        return [request.stage for request in self.requests if request.stage != "sweep"]

    def asked(self, stage):
        """The requests of one stage."""
        return [request for request in self.requests if request.stage == _known(stage)]

    def shown(self, stage="find"):
        """All the text that the model was told in this stage. Fails if it never ran, so `not in` proves something."""
        __tracebackhide__ = True
        if not (requests := self.asked(stage)):
            raise AssertionError(f"the model had no {stage} request, only {self.stages}")
        return "\n".join(request.text for request in requests)

    def wait_for(self, stage, count=1):
        """Returns request number `count` of this stage, once it has arrived."""
        return until(lambda: self.asked(stage)[count - 1 :], f"{stage} request number {count}")[0]

    def finish(self):
        """Ends the test's use of the model, and returns what went wrong in it."""
        for hold in self._holds:
            hold.release()
        unused = [f"{len(left)} queued for {stage} never asked for" for stage, left in self._queued.items() if left]
        return [*self._violations, *self._server.take_crashes(), *unused]

    # Serving

    def _answer(self, http):
        if (http.method, http.path) != ("POST", "/v1/messages"):
            self._violations.append(f"the scripted model has no route {http.method} {http.path}")
            return _refuse(http_error(404))
        request = ModelRequest(http.headers["X-Keeneye-Stage"], http.json)
        self.requests.append(request)
        if http.headers["X-Api-Key"] != self.api_key and http.headers["Authorization"] != f"Bearer {self.api_key}":
            return _refuse(http_error(401, "invalid API key"))
        if error := self._workspace_error(http.headers["Anthropic-Workspace-Id"]):
            return _refuse(error)
        if broken := list(rules.violations(request.stage, request.body)):
            self._violations += broken
            return _refuse(http_error(400, broken[0]))
        reply = self._objection(request) or self._next_reply(request)
        return _refuse(reply) if isinstance(reply, HttpError) else self._send(reply, request)

    def _workspace_error(self, named):
        if named is None and self.workspaces:
            return http_error(400, NO_WORKSPACE)
        if named is not None and named not in self.workspaces:
            return http_error(404, f"Workspace `{named}` not found.")
        return None

    def _objection(self, request):
        if not self.credit:
            return http_error(400, NO_CREDIT)
        with self._lock:
            if (bucket := self._buckets.get(request.model)) and (wait := bucket.take(tokens(request.text))):
                said = (
                    f"This request would exceed the rate limit for your organization ({ORGANISATION}) "
                    f"of {bucket.size:,} input tokens per minute."
                )
                return http_error(429, said, {"retry-after": f"{wait:.3f}"})
        refused = (category for text, category in self.refuses.items() if text in request.text)
        return None if request.model in self.lenient else next(map(refusal, refused), None)

    def _next_reply(self, request):
        with self._lock:
            queued = self._queued.get(request.stage)
            reply = queued.popleft() if queued else self._standing.get(request.stage, USUAL)
        while reply is USUAL or callable(reply):
            reply = self._usual(request) if reply is USUAL else reply(request)
        return say(reply) if isinstance(reply, str) else reply

    def _usual(self, request):
        if request.stage == "find":
            text = request.text
            return report(*(found for found in self.findings if _is_shown(found, text)))
        if request.stage == "lessons":
            return by_title(request)
        if request.stage == "sweep":
            return report(summary="")
        if request.stage == "listen":
            return say("I cannot tell.")
        return say(self.reply_text) if request.stage == "reply" else verdict("confirm")

    def _send(self, reply, request):
        with self._lock:
            message = stream.compose(reply, request.body, self._cache.charge(request.body))
        request.usage = message["usage"]
        if not request.body.get("stream"):
            return json_response(200, message)
        return Response(200, stream.events(message, reply), {"Content-Type": "text/event-stream"})


class TokenBucket:
    def __init__(self, size, seconds):
        self.size, self._rate, self._full_at = size, size / seconds, 0

    def take(self, count):
        """Returns 0, or how long to wait for that many."""
        now = time.monotonic()
        full_at = max(self._full_at, now) + count / self._rate
        wait = max(0, full_at - now - self.size / self._rate)
        self._full_at = self._full_at if wait else full_at
        return wait


def _is_shown(found, text):
    # Line by line, since the diff puts a number before each.
    lines = found.get("cue", found["quote"]).split("\n")
    return found["file"] in text and all(line.strip() in text for line in lines)


def _known(stage):
    if stage not in rules.STAGES:
        raise ValueError(f"no stage is called {stage!r}; there are {', '.join(rules.STAGES)}")
    return stage


def _refuse(error):
    return json_response(error.status, error.body, error.headers)
