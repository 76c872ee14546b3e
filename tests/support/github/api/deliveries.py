"""The App's webhook: its settings, and the log of its deliveries. A test turns the log on with `webhooks.listed`."""

import json

from tests.support.github.api.access import require_app
from tests.support.github.api.routing import one
from tests.support.github.records import timestamp
from tests.support.server import json_response


def config(call):
    require_app(call)
    return call.github.webhooks.config


def log(call):
    require_app(call)
    size, cursor = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("cursor", f"v1_{2**63}")[3:])
    older = [attempt for attempt in reversed(call.github.webhooks.attempts) if attempt.id < cursor]
    following = len(older) > size and call.address(call.path, cursor=f"v1_{older[size - 1].id}")
    link = {"Link": f'<{following}>; rel="next"'} if following else None
    return json_response(200, [_summary(attempt) for attempt in older[:size]], link)


def get(call, attempt_id):
    require_app(call)
    attempt = one(call.github.webhooks.attempts, attempt_id)
    request = {"headers": attempt.delivery.headers, "payload": json.loads(attempt.delivery.body)}
    return _summary(attempt) | {"request": request, "url": attempt.url}


def _summary(attempt):
    event, _, action = attempt.delivery.name.partition(".")
    code = attempt.status or 0
    return {
        "id": attempt.id,
        "guid": attempt.delivery.headers["X-GitHub-Delivery"],
        "delivered_at": timestamp(attempt.at),
        "redelivery": attempt.redelivery,
        "status": "OK" if 200 <= code < 300 else f"Invalid HTTP Response: {code}" if code else "failed to connect",
        "status_code": code,
        "event": event,
        "action": action or None,
    }


ROUTES = [
    ("GET /app/hook/config", config),
    ("GET /app/hook/deliveries", log),
    (r"GET /app/hook/deliveries/(\d+)", get),
]
