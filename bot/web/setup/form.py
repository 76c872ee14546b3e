"""Reading the set-up form, and what can be said of it without the network."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pydantic import ValidationError

from bot.domain.errors import InputError
from bot.github.app import App
from bot.settings import STORABLE, Settings

GITHUB_COM = "https://api.github.com"
APP_FIELDS = ("app_id", "private_key", "webhook_secret")
_ASK_FOR = {
    "public_url": "Enter the address at which GitHub can reach this server.",
    "anthropic_api_key": "Enter an Anthropic API key.",
    "app_id": "Enter the App ID.",
    "private_key": "Paste the private key.",
    "webhook_secret": "Enter the webhook secret. If the App has none, give it one on GitHub first.",
}
_ADDRESS = re.compile(r"https?://([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(:\d+)?(/.*)?", re.IGNORECASE)


def variables_in_force() -> dict[str, str]:
    """The fields that a variable decides, each with that variable's name."""
    given = Settings()  # the running settings also hold whatever was stored
    names = {name: f"KEENEYE_{name.upper()}" for name in STORABLE} | {"anthropic_api_key": "ANTHROPIC_API_KEY"}
    fixed = {name: names[name] for name in STORABLE if name in given.model_fields_set and getattr(given, name)}
    return ({"private_key": "KEENEYE_PRIVATE_KEY_FILE"} if given.private_key_file else {}) | fixed


def with_values(settings: Settings, values: Mapping[str, str]) -> Settings:
    parsed = Settings(**values)  # type: ignore[arg-type]
    return settings.model_copy(update={name: getattr(parsed, name) for name in values})


@dataclass
class Form:
    base: Settings
    fixed: Mapping[str, str]
    existing: bool
    """Whether an App is being entered rather than created."""
    typed: Mapping[str, str] = field(default_factory=dict, repr=False)
    values: dict[str, str] = field(default_factory=dict, repr=False)
    """The valid answers, by the name of their setting."""
    organisation: str = ""
    errors: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    """What may be wrong, but may also only look so from this server."""

    @property
    def asked(self) -> list[str]:
        names = ["public_url", "github_api_url", *(APP_FIELDS if self.existing else ())]
        if self.base.provider == "anthropic":
            names.append("anthropic_api_key")
        return [name for name in names if name not in self.fixed]

    @property
    def settings(self) -> Settings:
        return with_values(self.base, self.values)

    @property
    def to_store(self) -> dict[str, str]:
        """The addresses go with the App even if variables gave them, so that its key never goes to another host."""
        settings = self.settings
        return {"github_api_url": settings.github_api_url, "public_url": settings.public_url or ""} | self.values

    def read(self) -> None:
        for name in self.asked:
            try:
                self.values[name] = _parse(name, self.typed.get(name, "").strip())
            except InputError as error:
                self.errors[name] = str(error)
        self.organisation = "" if self.existing else self.typed.get("owner", "").strip().removeprefix("@")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,39}", self.organisation):
            self.errors["owner"] = "Enter only the name, such as acme for github.com/acme."
        if not self.errors.keys() & {"public_url", "github_api_url"}:
            self._require_public_address()
        if self.existing and "private_key" not in self.errors:
            self._require_private_key()

    def _require_public_address(self) -> None:
        settings = self.settings
        if settings.github_api_url == GITHUB_COM and _is_private(urlsplit(settings.public_url or "").hostname or ""):
            self.errors["public_url"] = "GitHub cannot reach a local address. On a laptop, use a tunnel: see below."

    def _require_private_key(self) -> None:
        try:
            App(self.settings)
        except InputError as error:
            advice = "This is not an App's private key. Paste the whole .pem file, with its BEGIN and END lines."
            self.errors["private_key"] = str(error) if "private_key" in self.fixed else advice


def _parse(name: str, text: str) -> str:
    if name == "github_api_url":
        text = _api_of(_address(text)) if text else GITHUB_COM
    elif not text:
        raise InputError(_ASK_FOR[name])
    elif name == "public_url":
        text = _address(text).removesuffix("/webhook")
    elif name == "app_id" and not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError("The App ID is a number, shown under About in the App's settings.")
    try:
        Settings(**{name: text})  # type: ignore[arg-type]
    except ValidationError as error:
        said = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{said[0].upper()}{said[1:]}.") from None
    return text.replace("\r\n", "\n")


def _address(text: str) -> str:
    address = (text if "://" in text else f"https://{text}").rstrip("/")
    if not _ADDRESS.fullmatch(address):
        raise InputError("This is not a web address. Enter one such as https://name.example.com.")
    return address


def _api_of(address: str) -> str:
    """People know the address that they browse, and may paste any page of it."""
    scheme, _, rest = address.lower().partition("://")
    host = re.split("[/?#]", rest)[0]
    site = host.removeprefix("api.").removeprefix("www.")
    if site == "github.com" or site.endswith(".ghe.com"):
        return f"https://api.{site}"
    return f"{scheme}://{host}/api/v3"


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))
