"""Signed deliveries to the app under test: `github.webhooks`."""

import hmac
import http.client
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlsplit

from tests.support.github.records import new_id


@dataclass(eq=False)
class Delivery:
    """Change `body` or `headers` before sending, and it is a forgery."""

    webhooks: "Webhooks" = field(repr=False)
    name: str
    """Such as "pull_request.opened"."""
    body: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    statuses: list[int | None] = field(default_factory=list)
    """The answer to each attempt; None when there was none within GitHub's ten seconds."""

    @property
    def status(self):
        return self.statuses[-1]

    def send(self):
        """Delivers it, or redelivers it under the same id, and returns the status."""
        url = self.webhooks.config["url"]
        port = urlsplit(url).port if urlsplit(url).hostname == "127.0.0.1" else self.webhooks.port
        status = _post(port, self.body, self.headers) if port else None
        self.webhooks.attempts.append(Attempt(self, status, redelivery=bool(self.statuses), url=url))
        self.statuses.append(status)
        return status


@dataclass
class Attempt:
    """One line of GitHub's log of deliveries."""

    delivery: Delivery
    status: int | None
    redelivery: bool
    url: str
    id: int = field(default_factory=new_id)
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


def send_together(*deliveries):
    """Sends them all at the same moment, and returns their statuses. The same one may be named twice."""
    with ThreadPoolExecutor(len(deliveries)) as pool:
        return list(pool.map(Delivery.send, deliveries))


class Webhooks:
    secret = "the-webhook-secret-of-the-tests"

    def __init__(self):
        self.port = None
        """Where on loopback the app listens. Deliveries go there, unless `config` names another loopback port."""
        self.deliveries = []
        self.attempts = []
        self.listed = False
        """Whether the App can read `attempts`. Any running app would replay them, so use a server of the test's own."""
        self.config = {"url": "https://keeneye.example.com/webhook", "content_type": "json", "insecure_ssl": "0"}
        self._thread = threading.local()

    def last(self, name):
        """The newest delivery of "pull_request" or of "pull_request.opened"; `.send()` redelivers it."""
        return [sent for sent in self.deliveries if name in (sent.name, sent.name.partition(".")[0])][-1]

    @contextmanager
    def held(self):
        """Collects the deliveries that the block causes, in a list, for the test to send when and if it likes."""
        outer = getattr(self._thread, "held", None)
        self._thread.held = []
        try:
            yield self._thread.held
        finally:
            self._thread.held = outer

    @contextmanager
    def delayed(self):
        """Sends the deliveries that the block causes when it ends."""
        with self.held() as deliveries:
            yield
        for delivery in deliveries:
            delivery.send()

    def sign(self, event, payload):
        """A Delivery, not yet sent, of any dict or of raw bytes."""
        raw = isinstance(payload, bytes)
        body = payload if raw else json.dumps(payload, ensure_ascii=False).encode()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest(),
        }
        name = event if raw or "action" not in payload else f"{event}.{payload['action']}"
        self.deliveries.append(delivery := Delivery(self, name, body, headers))
        return delivery

    def send(self, event, payload):
        delivery = self.sign(event, payload)
        if (held := getattr(self._thread, "held", None)) is not None:
            held.append(delivery)
        else:
            delivery.send()
        return delivery


def _post(port, body, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        try:
            # An app may refuse a large body, and close, before all of it is sent.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST", "/webhook", body, headers)
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return None
