"""Bedrock, Vertex and Foundry, through the SDK's real clients."""

import json
import os
import socket
import sys
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest

from bot.domain.report import TokenCounts
from bot.llm.budget import Meter, cost_in_dollars
from bot.llm.claude import Claude
from bot.llm.model import AccountError, ModelError
from bot.settings import Settings
from tests.support.model import USUAL, http_error
from tests.support.model.clouds import KEY, SECRET, SESSION, Clouds

NO_AWS_KEYS = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "")


@pytest.fixture
def clouds(model, model_server, tmp_path):
    return Clouds(model, model_server, tmp_path)


@pytest.fixture
def through(clouds, model, monkeypatch):
    """A Meter for that provider. Looking up any host but the fake is refused, and fails the test."""
    strays, look_up = [], socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise socket.gaierror(host)
        return look_up(host, *arguments, **options)

    @asynccontextmanager
    async def meter(provider, **variables):
        with patch.dict(os.environ, model.env | clouds.env(provider) | variables, clear=True):
            async with Claude(Settings.from_environment()) as claude:
                yield Meter(claude, 5, {})

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield meter
    assert not strays


@pytest.mark.parametrize(
    ("provider", "variables", "model_id"),
    [
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "", "AWS_PROFILE": ""}, "global.anthropic.claude-sonnet-5-6"),
        (
            "bedrock",
            NO_AWS_KEYS
            | {"AWS_BEARER_TOKEN_BEDROCK": f"{KEY}\n", "KEENEYE_REVIEW_MODEL": "eu.anthropic.claude-sonnet-5-6"},
            "eu.anthropic.claude-sonnet-5-6",
        ),
        ("vertex", {}, "claude-sonnet-5-6"),
        ("foundry", {"KEENEYE_REVIEW_MODEL": "Our-Sonnet"}, "Our-Sonnet"),
    ],
)
async def test_a_cloud_answers_after_a_retry(through, clouds, model, ask, provider, variables, model_id):
    model.on("find", http_error(429, headers={"retry-after": "0"}), USUAL)
    async with through(provider, **variables) as meter:
        assert await ask(meter)

    assert [request.model for request in model.requests] == [model_id] * 2
    assert meter.usage(0).tokens.output == model.requests[1].usage["output_tokens"]
    assert not any("strict" in tool for tool in model.requests[1].body["tools"])
    assert not any(model.api_key in str(request.headers) for request in clouds.requests)


@pytest.mark.parametrize(
    ("provider", "variables", "said"),
    [
        ("bedrock", {"AWS_REGION": ""}, "AWS_REGION is not set"),
        ("bedrock", {"AWS_REGION": "eu west/1"}, "AWS_REGION is not a plain name"),
        ("bedrock", NO_AWS_KEYS, "no working credentials for Amazon Bedrock. Check AWS_BEARER"),
        ("bedrock", {"AWS_PROFILE": "absent"}, "no working credentials for Amazon Bedrock"),
        ("bedrock", NO_AWS_KEYS | {"AWS_BEARER_TOKEN_BEDROCK": "revoked"}, "Amazon Bedrock rejected the credentials"),
        ("vertex", {"CLOUD_ML_REGION": ""}, "CLOUD_ML_REGION is not set"),
        ("vertex", {"ANTHROPIC_VERTEX_PROJECT_ID": ""}, "ANTHROPIC_VERTEX_PROJECT_ID is not set"),
        ("vertex", {"GOOGLE_APPLICATION_CREDENTIALS": "absent.json"}, "Vertex AI. Check GOOGLE_APPLICATION_CRED"),
        ("foundry", {"ANTHROPIC_FOUNDRY_API_KEY": ""}, "ANTHROPIC_FOUNDRY_API_KEY is not set"),
        ("foundry", {"ANTHROPIC_FOUNDRY_BASE_URL": ""}, "ANTHROPIC_FOUNDRY_RESOURCE is not set"),
        ("foundry", {"ANTHROPIC_FOUNDRY_API_KEY": "revoked"}, "Foundry rejected the credentials"),
    ],
)
async def test_what_is_missing_is_named_but_no_account(through, ask, provider, variables, said):
    async with through(provider, **variables) as meter:
        with pytest.raises(ModelError, match=said) as raised:
            await ask(meter)
    assert isinstance(raised.value, AccountError)
    assert "123456789012" not in str(raised.value)


@pytest.mark.parametrize(("provider", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
async def test_a_missing_extra_is_named(through, ask, monkeypatch, provider, module):
    monkeypatch.setitem(sys.modules, module, None)
    async with through(provider) as meter:
        with pytest.raises(ModelError, match=f"--extra {provider}"):
            await ask(meter)


async def test_errors_name_the_cloud_and_none_of_its_secrets(through, model, ask):
    model.on("find", http_error(400, f"Bad {SECRET} and {SESSION}"), http_error(503, headers={"retry-after": "3600"}))
    async with through("bedrock") as meter:
        with pytest.raises(ModelError, match=r"^Amazon Bedrock refused .*: Bad \[redacted\] and \[redacted\]\.$"):
            await ask(meter)
        with pytest.raises(ModelError, match=r"^Amazon Bedrock is not answering \(HTTP 503\)"):
            await ask(meter)


def test_a_regional_bedrock_id_costs_a_tenth_more():
    ids = ("claude-sonnet-5-6", "global.anthropic.claude-sonnet-5-6", "Our-Sonnet", "eu.anthropic.claude-sonnet-5-6")
    assert [cost_in_dollars(name, TokenCounts(output=1_000_000), {}) for name in ids] == pytest.approx([10, 10, 10, 11])


def test_a_review_in_a_terminal_needs_no_anthropic_key_and_records_its_provider(keeneye, clouds):
    keeneye.branch()
    env = clouds.env("foundry") | {"ANTHROPIC_API_KEY": None}

    assert keeneye.report(env=env)["findings"]
    events = map(json.loads, keeneye("events", "export", exits=0).stdout.splitlines())
    assert [event["payload"]["provider"] for event in events if event["type"] == "analysis_completed"] == ["foundry"]

    [failure] = keeneye.report(env=env | {"ANTHROPIC_FOUNDRY_API_KEY": None}, exits=3)["failures"]
    assert "ANTHROPIC_FOUNDRY_API_KEY" in failure
