"""The client and its outbox, against a server that answers as each test says."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.remote.client import ServerClient, ServerError, address
from bot.remote.outbox import DeliveryResult, Outbox
from tests.support import server as http
from tests.support.past import history

KEY = "the-key-of-the-team"


@pytest.fixture
def far():
    """Answers with the next of `far.statuses`, and then with 202."""

    def answer(request):
        far.requests.append(request)
        status = far.statuses.pop(0) if far.statuses else 202
        return http.Response(status, b"{}", {"Location": f"{far.url}/elsewhere"})

    with http.Server() as far:
        far.requests, far.statuses, far.answer = [], [], answer
        yield far


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def outbox(tmp_path, warnings):
    return Outbox(tmp_path, warnings.append)


def put(outbox, url, *names, team="acme/shop"):
    for name in names:
        outbox.put(url, [Event(event_id=name, **history(["noise"], team=team)[0])])


def sent(far):
    return [event["event_id"] for request in far.requests for event in request.json["events"]]


@pytest.mark.parametrize("status", [200, 307, 404, 429, 503])
def test_batches_wait_in_order_until_the_server_takes_them(far, outbox, tmp_path, status):
    put(outbox, far.url, "a", "b")
    far.statuses = [status]
    delivery = outbox.deliver(ServerClient(far.url, KEY))
    assert (delivery.waiting, far.url in delivery.outage, sent(far)) == (2, True, ["a"])
    assert [KEY in path.read_text() for path in tmp_path.glob("*.json")] == [False, False]
    assert outbox.deliver(ServerClient(far.url, KEY)) == DeliveryResult(delivered=2)
    assert (sent(far), outbox.waiting()) == (["a", "a", "b"], {})


def test_corrupt_and_refused_batches_are_set_aside_and_block_nothing(far, outbox, tmp_path, warnings):
    put(outbox, far.url, "a", "b", "c")
    min(tmp_path.glob("*.json")).write_bytes(b'{"server": \xff')
    far.statuses = [422]
    assert outbox.deliver(ServerClient(far.url, KEY)) == DeliveryResult(delivered=1, refused=1)
    assert (sent(far), len(warnings), len(list(tmp_path.glob("set-aside/*")))) == (["b", "c"], 2, 2)


def test_batches_for_another_server_or_another_key_wait_and_block_nothing(far, outbox):
    put(outbox, f"{far.url}/other", "a")
    put(outbox, far.url, "b", "c", team="other/team")
    put(outbox, far.url, "d")
    far.statuses = [401]
    assert outbox.deliver(ServerClient(far.url, KEY)) == DeliveryResult(delivered=1, waiting=2)
    assert (sent(far), outbox.waiting()) == (["b", "d"], {f"{far.url}/other": 1, far.url: 2})


def test_two_deliveries_at_once_send_each_batch_once_and_in_order(far, outbox):
    put(outbox, far.url, *"abcdefgh")
    with ThreadPoolExecutor() as pool:
        deliveries = list(pool.map(outbox.deliver, [ServerClient(far.url, KEY)] * 2))
    assert (sent(far), sum(each.delivered for each in deliveries)) == (list("abcdefgh"), 8)


@pytest.mark.parametrize("text", ["", "é" * 2000], ids=["many", "large"])
def test_a_large_upload_is_split_to_fit(far, outbox, text):
    events = [Event(**event) for event in history(["noise"] * 600, explanation=text)]
    outbox.put(far.url, events)
    outbox.deliver(ServerClient(far.url, KEY))
    assert sent(far) == [event.event_id for event in events]
    assert all(len(each.body) < 1_000_000 and len(each.json["events"]) <= 1000 for each in far.requests)


def test_an_answer_that_is_no_calibration_is_an_error(far):
    far.statuses = [200]
    with pytest.raises(ServerError, match="not as a Keeneye server"):
        ServerClient(far.url, KEY).calibration("acme/shop")


@pytest.mark.parametrize(
    "url",
    ["http://example.com", "http://localhost.example.com", "example.com", "https://a:b@example.com", "https://a:x", ""],
)
def test_an_address_that_is_unsafe_or_malformed_is_refused(url):
    with pytest.raises(InputError, match="--server"):
        address(url)


def test_an_address_has_one_spelling():
    assert address(" HTTPS://Example.com/keeneye/ ") == "https://example.com/keeneye"


@pytest.mark.parametrize(
    ("retry_after", "refusals", "tries", "waiting"),
    [("0", 3, 4, 0), ("0", 9, 4, 1), ("60", 1, 1, 1), ("soon", 1, 1, 1)],
)
def test_a_short_wait_for_the_request_rate_is_sat_out_and_a_long_one_left_for_later(
    far, outbox, retry_after, refusals, tries, waiting
):
    def answer(request):
        far.requests.append(request)
        return http.Response(429 if len(far.requests) <= refusals else 202, b"{}", {"Retry-After": retry_after})

    far.answer = answer
    put(outbox, far.url, "a")
    assert (outbox.deliver(ServerClient(far.url, KEY)).waiting, sent(far)) == (waiting, ["a"] * tries)
    assert outbox.waiting().total() == waiting
