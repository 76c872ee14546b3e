import base64
import json
import os
import textwrap
from pathlib import Path
from unittest.mock import patch

import pytest
from pydantic import SecretStr

from bot.domain.errors import InputError
from bot.github.app import App
from bot.settings import CREDENTIALS, Settings


def read(**variables):
    with patch.dict(os.environ, variables, clear=True):
        return Settings.from_environment()


def test_nothing_need_be_set():
    settings = read()
    assert (settings.anthropic_api_key, settings.database_url, settings.redis_url) == (None, None, None)
    assert ("sonnet" in settings.review_model, "haiku" in settings.meta_model) == (True, True)
    assert (settings.poll_seconds, settings.settle_seconds, settings.lease_seconds) == (60, 10, 60)
    assert (settings.max_dollars_per_review, settings.allows("anyone")) == (5, True)


def test_an_empty_variable_is_one_that_is_not_set():
    settings = read(ANTHROPIC_API_KEY=" ", ANTHROPIC_BASE_URL="", KEENEYE_REVIEW_MODEL="", KEENEYE_POLL_SECONDS="")
    assert settings == read()
    assert settings.anthropic_base_url == "https://api.anthropic.com"


def test_values_are_read_as_people_type_them():
    settings = read(
        ANTHROPIC_API_KEY="sk-test\n",
        KEENEYE_ALLOWED_OWNERS="Acme, initech",
        KEENEYE_GITHUB_API_URL="https://git.example.com/api/v3/ ",
        KEENEYE_DATA_DIR="~/data",
        KEENEYE_MODEL_PRICES='{"ours": {"input": 1, "output": 2, "cache_write": 3, "cache_read": 0}}',
        HOME="/home/dev",
    )
    assert settings.anthropic_api_key.get_secret_value() == "sk-test"
    assert [settings.allows(owner) for owner in ("acme", "INITECH", "other")] == [True, True, False]
    assert (settings.github_api_url, settings.data_dir) == ("https://git.example.com/api/v3", Path("/home/dev/data"))
    assert settings.model_prices["ours"].output == 2


@pytest.mark.parametrize("url", ["http://localhost:8000", "http://127.0.0.1:8000", "http://[::1]:8000"])
def test_github_may_be_plain_http_on_loopback(url):
    assert read(KEENEYE_GITHUB_API_URL=url).github_api_url == url


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANTHROPIC_API_KEY", "“hunter2”"),
        ("ANTHROPIC_API_KEY", "hunter2\nhunter2"),
        ("ANTHROPIC_WORKSPACE_ID", "My workspace"),
        ("ANTHROPIC_API_KEY_FILE", "hunter2"),
        ("KEENEYE_ADMIN_TOKEN_FILE", os.devnull),
        ("KEENEYE_PRIVATE_KEY_FILE", "-----BEGIN KEY-----hunter2"),
        ("KEENEYE_PRIVATE_KEY_FILE", "hunter2" * 230),
        ("GITHUB_TOKEN", "hunter2\nhunter2"),
        ("ANTHROPIC_BASE_URL", "gateway.example.com"),
        ("ANTHROPIC_BASE_URL", "https://gateway.example.com:port"),
        ("KEENEYE_GITHUB_API_URL", "http://git.example.com"),
        ("KEENEYE_GITHUB_API_URL", "git.example.com"),
        ("KEENEYE_REDIS_URL", "http://:hunter2@redis.example.com"),
        ("KEENEYE_MAX_DOLLARS_PER_REVIEW", "$5"),
        ("KEENEYE_MAX_DOLLARS_PER_REVIEW", "0"),
        ("KEENEYE_MAX_DOLLARS_PER_REVIEW", "nan"),
        ("KEENEYE_SETTLE_SECONDS", "-1"),
        ("KEENEYE_MODEL_PRICES", "ours=2"),
        ("KEENEYE_MODEL_PRICES", '{"ours": {"input": 1}}'),
        ("KEENEYE_MODEL_PRICES", '{"ours": {"input": -1, "output": 2, "cache_write": 3, "cache_read": 0}}'),
    ],
)
def test_a_bad_value_is_named_by_its_variable_and_no_secret_is_repeated(name, value):
    with pytest.raises(InputError, match=f"^{name}") as raised:
        read(**{name: value})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("form", ["{}", "{}\n", "{}\r\n", "\ufeff{}", ' "{}" ', "'{}'\n"])
@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_credential_is_read_as_stores_hand_it_over(form, in_a_file, tmp_path):
    values = {name: f"redis://{name}" for name in CREDENTIALS}
    variables = {Settings.variable(name): form.format(value) for name, value in values.items()}
    if in_a_file:
        for variable, text in variables.items():
            (tmp_path / variable).write_text(text, "utf-16" if "\r" in text else "utf-8")
        variables = {f"{variable}_FILE": str(tmp_path / variable) for variable in variables}
    settings = read(**variables)

    assert values.pop("webhook_secret") in settings.webhook_secrets
    for name, value in values.items():
        assert getattr(settings, name) in (value, SecretStr(value)), name


def test_a_webhook_secret_may_really_have_quotes():
    assert read(KEENEYE_WEBHOOK_SECRET='"hunter2"').webhook_secrets == {'"hunter2"', "hunter2"}
    assert '"hunter2"' in read(KEENEYE_WEBHOOK_SECRET='"hunter2"\n').webhook_secrets


@pytest.mark.parametrize("blank", ['""', "''\n", " "])
def test_a_blank_webhook_secret_is_unset_and_hides_no_stored_one(tmp_path, blank):
    variables = {"KEENEYE_DATA_DIR": str(tmp_path), "KEENEYE_WEBHOOK_SECRET": blank}
    assert not read(**variables).webhook_secrets
    (tmp_path / "credentials.json").write_text('{"webhook_secret": "hunter2"}')
    assert read(**variables).webhook_secrets == {"hunter2"}


@pytest.mark.parametrize("blank", ['""', "\n"])
def test_a_blank_secret_is_no_secret(blank):
    settings = read(KEENEYE_APP_ID="1", KEENEYE_WEBHOOK_SECRET=blank, KEENEYE_PRIVATE_KEY=blank)
    assert (settings.webhook_secrets, len(settings.missing_app_settings)) == (set(), 2)


def test_the_keys_path_and_the_workspace_may_be_quoted_too(tmp_path):
    settings = read(KEENEYE_PRIVATE_KEY_FILE=f'"{tmp_path}/app.pem"', ANTHROPIC_WORKSPACE_ID='"wrkspc_1"')
    assert (settings.private_key_file, settings.anthropic_workspace_id) == (tmp_path / "app.pem", "wrkspc_1")


def test_a_variable_wins_over_its_file_and_a_file_over_what_was_stored(tmp_path):
    (tmp_path / "credentials.json").write_text('{"app_id": "1"}')
    (tmp_path / "id").write_text("2")
    variables = {"KEENEYE_DATA_DIR": str(tmp_path), "KEENEYE_APP_ID_FILE": str(tmp_path / "id")}

    assert (read(**variables).app_id, read(**variables, KEENEYE_APP_ID="3").app_id) == ("2", "3")


def test_valkey_is_redis():
    assert read(KEENEYE_REDIS_URL="valkeys://host:1").redis_url == SecretStr("rediss://host:1")


PRIVATE_KEY_FORMS = {
    "escaped": lambda pem: pem.replace("\n", "\\n"),
    "escaped twice, from Windows": lambda pem: pem.replace("\n", "\\\\r\\\\n"),
    "JSON": json.dumps,
    "spaces": lambda pem: pem.replace("\n", " "),
    "joined": lambda pem: pem.replace("\n", ""),
    "indented": lambda pem: textwrap.indent(pem, "    "),
    "Base64": lambda pem: base64.b64encode(pem.encode()).decode(),
    "wrapped Base64": lambda pem: base64.encodebytes(pem.encode()).decode(),
    "body alone": lambda pem: "".join(pem.splitlines()[1:-1]),
}


@pytest.mark.parametrize("form", PRIVATE_KEY_FORMS)
async def test_the_private_key_signs_in_whatever_became_of_its_line_breaks(github, form):
    key = PRIVATE_KEY_FORMS[form](github.env["KEENEYE_PRIVATE_KEY"])

    assert await App(read(**github.env | {"KEENEYE_PRIVATE_KEY": key})).slug()


def test_secrets_are_listed_for_redaction_and_never_printed():
    names = ("ANTHROPIC_API_KEY", "KEENEYE_WEBHOOK_SECRET", "KEENEYE_PRIVATE_KEY", "KEENEYE_DATABASE_URL")
    secrets = {name: f"hunter2-{number}" for number, name in enumerate(names)}
    settings = read(**secrets)
    assert set(settings.secrets) == set(secrets.values())
    assert "hunter2" not in repr(settings)


def test_what_the_app_still_needs_is_named():
    assert read(KEENEYE_APP_ID="1", KEENEYE_PRIVATE_KEY_FILE="app.pem").missing_app_settings == [
        "KEENEYE_WEBHOOK_SECRET"
    ]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{\n"app_id": "1"\n"private_key": "hunter2"}', r"credentials.json is not valid JSON at line 3, column 1"),
        ('["hunter2"]', "is not a JSON object"),
        ('{"public_url": "hunter2"}', r"^public_url in .*credentials.json: use an address"),
    ],
)
def test_a_mistake_in_the_stored_file_is_located_and_nobody_is_told_to_delete_it(tmp_path, content, complaint):
    (tmp_path / "credentials.json").write_text(content)
    with pytest.raises(InputError, match=complaint) as raised:
        read(KEENEYE_DATA_DIR=str(tmp_path))
    assert not any(word in str(raised.value) for word in ("hunter2", "delete"))


def test_advice_names_a_variable_only_to_someone_who_uses_it(tmp_path):
    assert read(KEENEYE_DATA_DIR=str(tmp_path)).source_of("client_id") == "KEENEYE_CLIENT_ID"
    (tmp_path / "credentials.json").write_text('{"app_id": "1", "anthropic_api_key": "a", "private_key": "b"}')
    settings = read(KEENEYE_DATA_DIR=str(tmp_path), ANTHROPIC_API_KEY="c", KEENEYE_PRIVATE_KEY_FILE="app.pem")
    assert [settings.source_of(name) for name in ("anthropic_api_key", "private_key", "client_id", "app_id")] == [
        "ANTHROPIC_API_KEY",
        "KEENEYE_PRIVATE_KEY_FILE",
        "the client ID on the Settings page",
        "app_id in credentials.json",
    ]
