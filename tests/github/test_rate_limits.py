"""The less usual forms in which GitHub says to slow down."""

import time
from dataclasses import replace

import pytest

from bot.github.client import Client, connect
from bot.github.errors import RateLimitedError, RefusedError
from bot.github.hosts import Hosts


@pytest.fixture
async def client(github):
    hosts = Hosts(github.api_url)
    async with connect(hosts) as connection:
        yield Client(connection, hosts)


@pytest.mark.parametrize(
    "error", [{"code": "abuse"}, {"code": "unprocessable", "message": "was submitted too quickly"}]
)
async def test_a_422_can_be_a_rate_limit(github, client, error):
    github.fail("POST /anything", 422, body={"message": "Validation Failed", "errors": [error]})
    with pytest.raises(RateLimitedError):
        await client.write("POST", "/anything")


async def test_graphql_is_left_alone_until_its_limit_is_reset(github, client):
    spent = {
        "x-ratelimit-resource": "graphql",
        "x-ratelimit-remaining": "0",
        "x-ratelimit-reset": str(int(time.time()) + 1800),
    }
    github.fail("POST /graphql", 200, body={"errors": [{"type": "RATE_LIMITED"}]}, headers=spent)
    client = replace(client, on_rate_limit=lambda seconds: pytest.fail("it would hold reviews back"))
    with pytest.raises(RateLimitedError) as raised:
        await client.graphql("query Anything { viewer { id } }")

    assert 1500 < raised.value.seconds <= 1800
    assert client.remaining == {"graphql": 0}


async def test_a_refusal_for_another_reason_is_not_blamed_on_a_permission(github, client):
    accepted = {"X-Accepted-GitHub-Permissions": "checks=write"}
    github.fail("POST /anything", 403, message="Repository was archived so is read-only.", headers=accepted)
    with pytest.raises(RefusedError, match="archived"):
        await client.write("POST", "/anything")
