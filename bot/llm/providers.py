"""The services that offer Claude: what each needs, and the SDK's client for it."""

import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from pydantic import SecretStr

from bot.llm.model import Json
from bot.settings import Settings

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex

Client: TypeAlias = "AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex"

# Retries are the caller's: each must be paid for, and the SDK would obey a wait of any length.
NO_RETRIES = 0
WORKSPACE_HEADER = "anthropic-workspace-id"


class NoCredentialsError(Exception):
    """The cloud's own library looked in all its places."""


class Provider:
    """The Anthropic API, and what the clouds have in common with it."""

    title: ClassVar[str] = "The Anthropic API"
    credentials: ClassVar[str] = "the key"
    check: ClassVar[str] = ""
    """Where to look when a cloud's credentials fail."""
    private_refusals: ClassVar[tuple[int, ...]] = ()
    """Statuses whose text names the operator's account, and so stays off a pull request."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def advice(self) -> str:
        """What to tell the operator when the credentials fail."""
        return f"Check {self.check or self.settings.source_of('anthropic_api_key')}."

    def missing_setup(self) -> str | None:
        """Says what is not set up, as far as that is known without the network."""
        return None if self.settings.anthropic_api_key else f"{self.settings.source_of('anthropic_api_key')} is not set"

    def client(self) -> Client:
        """Builds the SDK's client. It blocks, for the imports and to look for credentials."""
        from anthropic import AsyncAnthropic

        workspace = self.settings.anthropic_workspace_id
        return AsyncAnthropic(
            api_key=_text(self.settings.anthropic_api_key),
            base_url=self.settings.anthropic_base_url,
            default_headers={WORKSPACE_HEADER: workspace} if workspace else None,
            max_retries=NO_RETRIES,
        )

    def credential_errors(self) -> tuple[type[Exception], ...]:
        return ()

    def model_id(self, name: str) -> str:
        return name

    def tools(self, tools: Sequence[Json]) -> Sequence[Json]:
        return tools


class _Cloud(Provider):
    credentials = "the credentials"
    private_refusals = (401, 403)

    def tools(self, tools: Sequence[Json]) -> Sequence[Json]:
        """Returns the tools without `strict`.

        Bedrock refuses strict tools, and an organisation's policy can elsewhere. Answers are validated anyway.
        """
        return [{key: value for key, value in tool.items() if key != "strict"} for tool in tools]


class _Bedrock(_Cloud):
    title = "Amazon Bedrock"
    check = (
        "AWS_BEARER_TOKEN_BEDROCK, or the AWS keys, profile or role, "
        "and that it is allowed bedrock:InvokeModelWithResponseStream on this model"
    )

    def missing_setup(self) -> str | None:
        return _missing_extra("bedrock", "boto3") or _missing_name("AWS_REGION", self.settings.aws_region, "us-east-1")

    def client(self) -> Client:
        import boto3
        from anthropic import AsyncAnthropicBedrock

        _unset_if_blank("ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE")
        key, region = _text(self.settings.bedrock_api_key), self.settings.aws_region
        if not key and not boto3.Session(region_name=region).get_credentials():
            raise NoCredentialsError("No AWS credentials were found.")
        return AsyncAnthropicBedrock(api_key=key, aws_region=region, max_retries=NO_RETRIES)

    def credential_errors(self) -> tuple[type[Exception], ...]:
        from botocore.exceptions import BotoCoreError, ClientError

        return NoCredentialsError, BotoCoreError, ClientError

    def model_id(self, name: str) -> str:
        return f"global.anthropic.{name}" if name.startswith("claude-") else name


class _Vertex(_Cloud):
    title = "Vertex AI"
    check = "GOOGLE_APPLICATION_CREDENTIALS or the attached service account, and that it has the Vertex AI User role"

    def missing_setup(self) -> str | None:
        return (
            _missing_extra("vertex", "google", "google.auth", "requests")
            or _missing_name("CLOUD_ML_REGION", self.settings.vertex_region, "global")
            or _missing_name("ANTHROPIC_VERTEX_PROJECT_ID", self.settings.vertex_project, "my-project")
        )

    def client(self) -> Client:
        from anthropic import AsyncAnthropicVertex

        _unset_if_blank("ANTHROPIC_VERTEX_BASE_URL", "GOOGLE_APPLICATION_CREDENTIALS")
        region, project = self.settings.vertex_region or "", self.settings.vertex_project or ""
        return AsyncAnthropicVertex(region=region, project_id=project, max_retries=NO_RETRIES)

    def credential_errors(self) -> tuple[type[Exception], ...]:
        from google.auth.exceptions import GoogleAuthError

        return (GoogleAuthError,)


class _Foundry(_Cloud):
    title = "Microsoft Foundry"
    check = "ANTHROPIC_FOUNDRY_API_KEY, and that it belongs to this resource"

    def missing_setup(self) -> str | None:
        if not self.settings.foundry_api_key:
            return "ANTHROPIC_FOUNDRY_API_KEY is not set"
        if self.settings.foundry_base_url:
            return None
        return _missing_name("ANTHROPIC_FOUNDRY_RESOURCE", self.settings.foundry_resource, "my-resource")

    def client(self) -> Client:
        from anthropic import AsyncAnthropicFoundry

        _unset_if_blank("ANTHROPIC_FOUNDRY_BASE_URL")
        key = _text(self.settings.foundry_api_key)
        if address := self.settings.foundry_base_url:
            return AsyncAnthropicFoundry(api_key=key, base_url=address, max_retries=NO_RETRIES)
        return AsyncAnthropicFoundry(api_key=key, resource=self.settings.foundry_resource, max_retries=NO_RETRIES)


_PROVIDERS = {"anthropic": Provider, "bedrock": _Bedrock, "vertex": _Vertex, "foundry": _Foundry}


def provider_of(settings: Settings) -> Provider:
    return _PROVIDERS[settings.provider](settings)


def why_no_model(settings: Settings) -> str | None:
    """Says why no model can be asked, or returns None if one can. It imports no SDK."""
    missing = provider_of(settings).missing_setup()
    return missing and f"No model was asked, because {missing}."


def _missing_extra(extra: str, *modules: str) -> str | None:
    if all(map(find_spec, modules)):
        return None
    return (
        f"KEENEYE_PROVIDER={extra} needs the `{extra}` extra. Run `uv sync --inexact --extra {extra}` "
        f"in Keeneye's folder, or build its image with EXTRAS={extra}"
    )


def _missing_name(variable: str, value: str | None, example: str) -> str | None:
    """Says what is wrong with a variable that has to be a plain name, since it becomes part of an address."""
    if value and re.fullmatch(r"[\w.:-]+", value, re.ASCII):
        return None
    return f"{variable} is not {'a plain name' if value else 'set'}. Set it to one such as `{example}`"


def _unset_if_blank(*variables: str) -> None:
    """Removes blank variables from the environment, since the SDKs would take an empty one at its word."""
    for variable in variables:
        if not os.environ.get(variable, "").strip():
            os.environ.pop(variable, None)


def _text(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
