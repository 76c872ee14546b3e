"""The operator's settings: read from the environment and from the stored credentials, then passed down."""

import ipaddress
import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from bot.domain.errors import InputError
from bot.domain.text import decode_document

STORABLE = (
    "anthropic_api_key",
    "anthropic_workspace_id",
    "app_id",
    "private_key",
    "webhook_secret",
    "client_id",
    "client_secret",
    "github_api_url",
    "public_url",
)
CREDENTIALS = (
    *("anthropic_api_key", "bedrock_api_key", "foundry_api_key", "github_token", "admin_token", "api_key"),
    *("app_id", "webhook_secret", "client_id", "client_secret", "database_url", "redis_url"),
)
"""Each may come from a file instead, which its variable with `_FILE` added names. So may the private key."""
EDITABLE = {
    "public_url": "the public URL",
    "anthropic_api_key": "the Anthropic API key",
    "anthropic_workspace_id": "the workspace ID",
    "private_key": "the private key",
    "webhook_secret": "the webhook secret",
    "client_id": "the client ID",
    "client_secret": "the client secret",
}
"""What the dashboard's Settings page changes, each as advice calls it."""
CALLBACK_PATH = "/login/github/callback"
_MAX_KEY_PATH_CHARS = 1000  # the key itself is longer, in any encoding
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(BaseModel, frozen=True, extra="forbid"):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_write: Dollars
    cache_read: Dollars


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KEENEYE_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True, validate_by_name=True
    )

    anthropic_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    anthropic_workspace_id: str | None = Field(None, validation_alias="ANTHROPIC_WORKSPACE_ID")
    # Given no address, the SDK would read the variable again, and take an empty one at its word.
    anthropic_base_url: str = Field("https://api.anthropic.com", validation_alias="ANTHROPIC_BASE_URL")
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    review_model: str = "claude-sonnet-5-6"
    meta_model: str = "claude-haiku-5-5"
    fallback_model: str = ""
    model_prices: dict[str, Price] = {}
    model_timeout_seconds: PositiveFloat = 900
    rate_limit_seconds: float = Field(600, ge=0, allow_inf_nan=False)
    max_dollars_per_review: PositiveFloat = 5
    max_dollars_per_day: PositiveFloat = 50

    aws_region: str | None = Field(None, validation_alias=AliasChoices("AWS_REGION", "AWS_DEFAULT_REGION"))
    bedrock_api_key: SecretStr | None = Field(None, validation_alias="AWS_BEARER_TOKEN_BEDROCK")
    vertex_region: str | None = Field(None, validation_alias="CLOUD_ML_REGION")
    vertex_project: str | None = Field(None, validation_alias="ANTHROPIC_VERTEX_PROJECT_ID")
    foundry_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_FOUNDRY_API_KEY")
    foundry_resource: str | None = Field(None, validation_alias="ANTHROPIC_FOUNDRY_RESOURCE")
    foundry_base_url: str | None = Field(None, validation_alias="ANTHROPIC_FOUNDRY_BASE_URL")
    # AWS's library reads these two for itself. They are here to be among the `secrets`.
    aws_secret_key: SecretStr | None = Field(None, validation_alias="AWS_SECRET_ACCESS_KEY")
    aws_session_token: SecretStr | None = Field(None, validation_alias="AWS_SESSION_TOKEN")

    app_id: str | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = Field(None, validation_alias=AliasChoices("GITHUB_TOKEN", "GH_TOKEN"))
    pace_writes: bool = True
    token_lag_seconds: float = Field(30, ge=0, le=600)
    allowed_owners: Annotated[frozenset[str], NoDecode] = frozenset()
    public_url: str | None = None
    dashboard_url: str | None = None
    admin_token: SecretStr | None = None

    api_key: SecretStr | None = None
    """For the server that `--server` names."""

    data_dir: Path = Field(default_factory=lambda: user_data_path("keeneye", appauthor=False))
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    max_jobs: PositiveInt = 50
    poll_seconds: PositiveFloat = 60
    settle_seconds: float = Field(10, ge=0)
    lease_seconds: PositiveFloat = 60
    shutdown_seconds: float = Field(8, ge=0)
    log_format: Literal["text", "json"] = "text"
    mirror_budget_gb: PositiveFloat = 20
    retention_days: PositiveFloat = Field(180, le=36_500)
    purge_after_days: float = Field(30, ge=0, le=36_500)

    _stored_names: frozenset[str] = PrivateAttr(frozenset())

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _from_files())

    @classmethod
    def variable(cls, name: str) -> str:
        """Returns the variable that sets a field."""
        alias = cls.model_fields[name].validation_alias
        return str(alias.choices[0] if isinstance(alias, AliasChoices) else alias or f"KEENEYE_{name.upper()}")

    @classmethod
    def from_environment(cls) -> Self:
        """Reads the variables and what set-up stored. A variable wins."""
        given = cls._read({})
        chosen = {name for name in given.model_fields_set if getattr(given, name)}
        if "private_key_file" in chosen:
            chosen.add("private_key")
        stored = {name: value for name, value in read_stored(given.credentials_file).items() if name not in chosen}
        if not stored:
            return given
        settings = cls._read(stored, given.credentials_file)
        settings._stored_names = frozenset(stored)
        return settings

    @classmethod
    def _read(cls, values: dict[str, Any], file: Path | None = None) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            problems = (
                f"{_place(problem['loc'], file)}: {problem['msg'].removeprefix('Value error, ')}."
                for problem in error.errors()
            )
            raise InputError("\n".join(problems)) from None
        except SettingsError:
            raise InputError(
                'KEENEYE_MODEL_PRICES must be JSON, such as {"my-model": '
                '{"input": 2, "output": 10, "cache_write": 2.5, "cache_read": 0.1}}.'
            ) from None

    @field_validator(
        *(name for name in CREDENTIALS if name != "webhook_secret"),
        *("anthropic_workspace_id", "private_key_file"),
        mode="before",
    )
    @classmethod
    def _unwrapped(cls, value: object) -> object:
        return (unwrap(value) or None) if isinstance(value, str) else value

    @field_validator("webhook_secret", "private_key", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object) -> object:
        """Treats a bare line end or `""` as no value. Anyone could sign a webhook with that."""
        return None if isinstance(value, str) and not unwrap(value) else value

    @field_validator("private_key_file")
    @classmethod
    def _is_not_the_key(cls, path: Path | None) -> Path | None:
        """Refuses the key in place of its path, which errors would repeat."""
        if "KEY-----" in str(path) or len(str(path)) > _MAX_KEY_PATH_CHARS:
            raise ValueError("give the path of the .pem file here, or the key itself in KEENEYE_PRIVATE_KEY")
        return path

    @field_validator(
        "anthropic_api_key", "bedrock_api_key", "foundry_api_key", "github_token", "admin_token", "client_secret"
    )
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not re.fullmatch(r"[ -~]*", text):
            raise ValueError("it holds a line break or a character that no key has; copy it again")
        return SecretStr(text) if text else None

    @field_validator("anthropic_workspace_id")
    @classmethod
    def _is_a_workspace_id(cls, text: str | None) -> str | None:
        text = (text or "").strip()
        if text and not re.fullmatch(r"wrkspc_\w+", text, re.ASCII):
            raise ValueError("use the ID that begins with wrkspc_, from Settings → Workspaces in the Claude Console")
        return text or None

    @field_validator("anthropic_base_url", "foundry_base_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("use an address such as https://api.anthropic.com")
        return parts.geturl()

    @field_validator("public_url", "dashboard_url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip().rstrip("/"))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
            raise ValueError("use an address such as https://keeneye.example.com")
        if parts.path or parts.query or parts.fragment:
            raise ValueError("give the address without a path, such as https://keeneye.example.com")
        return parts.geturl()

    @field_validator("allowed_owners", mode="before")
    @classmethod
    def _split_owners(cls, owners: object) -> object:
        return frozenset(owners.lower().replace(",", " ").split()) if isinstance(owners, str) else owners

    @field_validator("data_dir", "private_key_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("github_api_url")
    @classmethod
    def _encrypted_or_local(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        host = parts.hostname
        if not host or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host))):
            raise ValueError("use an https:// address, such as https://github.example.com/api/v3")
        return url.strip().rstrip("/")

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        address = re.sub(r"^valkey", "redis", url.get_secret_value()) if url else None
        if address and urlsplit(address).scheme not in ("redis", "rediss", "unix"):
            raise ValueError("use an address such as redis://localhost:6379 or rediss://host:6380")
        return SecretStr(address) if address else None

    @property
    def webhook_secrets(self) -> set[str]:
        """The secret as given and unwrapped. It is free text, so quotes and spaces may be part of what GitHub has."""
        given = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        return {given, given.strip(), unwrap(given)} - {""}

    @property
    def bare_webhook_secret(self) -> str:
        """The secret to sign with and to give GitHub. It is accepted however a later start is handed it."""
        return unwrap(self.webhook_secret.get_secret_value()) if self.webhook_secret else ""

    @property
    def missing_app_settings(self) -> list[str]:
        needed = {
            "KEENEYE_APP_ID": self.app_id,
            "KEENEYE_PRIVATE_KEY or KEENEYE_PRIVATE_KEY_FILE": self.private_key or self.private_key_file,
            "KEENEYE_WEBHOOK_SECRET": self.webhook_secret,
        }
        return [name for name, value in needed.items() if not value]

    @property
    def missing_sign_in_settings(self) -> list[str]:
        """The settings that signing in with GitHub still needs."""
        needed = {"client_id": self.client_id, "client_secret": self.client_secret, "public_url": self.dashboard_origin}
        return [name for name, value in needed.items() if not value]

    @property
    def dashboard_origin(self) -> str | None:
        """Where people open the dashboard."""
        return self.dashboard_url or self.public_url

    @property
    def callback_url(self) -> str:
        """Where GitHub sends people after signing in. While the address is unknown, a pattern for instructions."""
        return (self.dashboard_origin or "https://HOST") + CALLBACK_PATH

    @property
    def secrets(self) -> tuple[str, ...]:
        """Values that must never be posted or logged."""
        values = {value.get_secret_value() for _, value in self if isinstance(value, SecretStr)}
        return tuple(sorted(values | self.webhook_secrets, key=len, reverse=True))

    @property
    def admin_token_file(self) -> Path:
        """Where the server keeps the token that it generates when KEENEYE_ADMIN_TOKEN is not set."""
        return self.data_dir / "admin-token"

    @property
    def credentials_file(self) -> Path:
        """What set-up and the Settings page stored: a JSON object with some of STORABLE."""
        return self.data_dir / "credentials.json"

    @property
    def mirrors(self) -> Path:
        return self.data_dir / "mirrors"

    def source_of(self, name: str) -> str:
        """Returns where this operator sets a setting, for advice. Whoever used set-up has never seen the variables."""
        variable, value = self.variable(name), getattr(self, name)
        if name == "private_key" and self.private_key_file and not value:
            return f"{variable}_FILE"
        if name in self._stored_names or (self._stored_names and name in EDITABLE and not value):
            return f"{EDITABLE[name]} on the Settings page" if name in EDITABLE else f"{name} in credentials.json"
        return f"{variable}_FILE" if os.environ.get(f"{variable}_FILE") and not os.environ.get(variable) else variable

    def mirror_of(self, github_id: int) -> Path:
        return self.mirrors / f"{github_id}.git"

    def allows(self, owner: str) -> bool:
        return not self.allowed_owners or owner.lower() in self.allowed_owners


def unwrap(value: str) -> str:
    """Returns a value without the line end that secret stores add, or the quotes that `docker --env-file` keeps."""
    text = value.lstrip("\ufeff").strip()
    return text[1:-1].strip() if re.fullmatch(r"""(["']).*\1""", text, re.DOTALL) else text


def read_stored(path: Path) -> dict[str, Any]:
    """Returns the settings that set-up stored, or none if there is no such file."""
    try:
        values = json.loads(path.read_bytes())
        return {name: values[name] for name in STORABLE if values.get(name)}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Run Keeneye as the user who owns it.") from None
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except (ValueError, AttributeError):
        problem = "is not a JSON object in UTF-8"
    raise InputError(f"{path} {problem}. Correct it or restore a backup: it may hold the only copy of your keys.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _from_files() -> dict[str, str]:
    """Returns the credentials whose variable is unset, and whose `_FILE` variable names a file."""
    values = {}
    for name in CREDENTIALS:
        variable = Settings.variable(name)
        path = unwrap(os.environ.get(f"{variable}_FILE", ""))
        if not path or os.environ.get(variable):
            continue
        try:
            values[name] = decode_document(Path(path).expanduser().read_bytes()).strip()
        except OSError as error:  # without the path, since people put the secret itself there
            raise InputError(f"{variable}_FILE names no file that can be read: {error.strerror}.") from None
        if not values[name]:
            raise InputError(f"{variable}_FILE names an empty file. Fill it, or unset the variable.")
    return values


def _place(location: tuple[int | str, ...], file: Path | None) -> str:
    name, *inside = map(str, location)
    if file:
        return f"{name.lower()} in {file}"
    variable = name if name.isupper() else f"KEENEYE_{name.upper()}"
    return f"{variable} ({', '.join(inside)})" if inside else variable
