"""Reads the forms of set-up and of the Settings page, and checks what needs no network."""

import hashlib
import ipaddress
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pydantic import ValidationError

from bot.domain.errors import InputError
from bot.github.app import App
from bot.settings import EDITABLE, STORABLE, Settings, unwrap

GITHUB_COM = "https://api.github.com"
APP_FIELDS = ("app_id", "private_key", "webhook_secret")
MODEL_FIELDS = ("anthropic_api_key", "anthropic_workspace_id")
SECRET_FIELDS = ("anthropic_api_key", "private_key", "webhook_secret", "client_secret")
_ASK_FOR = {
    "public_url": "Enter the address at which GitHub can reach this server.",
    "anthropic_api_key": "Enter an Anthropic API key.",
    "app_id": "Enter the App ID.",
    "private_key": "Paste the private key.",
    "webhook_secret": "Enter the webhook secret. If the App has none, give it one on GitHub first.",
}
_ADDRESS = re.compile(r"https?://([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(:\d+)?(/.*)?", re.IGNORECASE)


@dataclass
class SetupForm:
    base: Settings
    fixed: Mapping[str, str]
    existing: bool
    """Whether an App is being entered rather than created."""
    typed: Mapping[str, str] = field(default_factory=dict, repr=False)
    withheld: Collection[str] = ()
    """Secrets that count, but that the page does not show, since another browser typed them."""
    values: dict[str, str] = field(default_factory=dict, repr=False)
    """The valid answers, by the name of their setting."""
    organisation: str = ""
    errors: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    """What may be wrong, but may also only look so from this server."""

    @property
    def asked(self) -> list[str]:
        """The fields that the admin can fill in."""
        names = ["public_url", "github_api_url", *(APP_FIELDS if self.existing else ())]
        if self.base.provider == "anthropic":
            names += MODEL_FIELDS
        return [name for name in names if name not in self.fixed]

    @property
    def settings(self) -> Settings:
        return with_values(self.base, self.values)

    @property
    def to_store(self) -> dict[str, str]:
        """The values to store. The addresses are always among them, so the App's key never goes to another host."""
        settings = self.settings
        return {"github_api_url": settings.github_api_url, "public_url": settings.public_url or ""} | self.values

    @property
    def warning_ids(self) -> list[str]:
        """What the button that goes on anyway sends back. Another answer or another warning gets another id."""
        texts = (f"{name} {self.values.get(name, '')} {text}" for name, text in self.warnings.items())
        return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]

    @property
    def is_accepted(self) -> bool:
        return not self.errors and set(self.warning_ids) <= set(self.typed.get("despite", "").split())

    def read(self) -> None:
        """Parses what was typed into `values` and `errors`."""
        self._parse_all(self.asked)
        self.organisation = "" if self.existing else self.typed.get("owner", "").strip().removeprefix("@")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,39}", self.organisation):
            self.errors["owner"] = "Enter only the name, such as acme for github.com/acme."
        if not self.errors.keys() & {"public_url", "github_api_url"}:
            self._require_public_address()
        if self.existing and "private_key" not in self.errors:
            self._require_private_key()

    def _parse_all(self, names: list[str]) -> None:
        for name in names:
            try:
                self.values[name] = _parse(name, self.typed.get(name, "").strip())
            except InputError as error:
                self.errors[name] = str(error)

    def _require_public_address(self) -> None:
        settings = self.settings
        if settings.github_api_url == GITHUB_COM and _is_private(urlsplit(settings.public_url or "").hostname or ""):
            self.errors["public_url"] = "GitHub cannot reach a local address. On a laptop, use a tunnel."

    def _require_private_key(self) -> None:
        try:
            App(self.settings)
        except InputError as error:
            advice = "This is not an App's private key. Paste the whole .pem file, with its BEGIN and END lines."
            self.errors["private_key"] = str(error) if "private_key" in self.fixed else advice


class SettingsForm(SetupForm):
    """The form of the Settings page. Its `values` are the changes alone, and an empty secret is no change."""

    @property
    def asked(self) -> list[str]:
        unused = () if self.base.provider == "anthropic" else MODEL_FIELDS
        return [name for name in EDITABLE if name not in self.fixed and name not in unused]

    @property
    def to_store(self) -> dict[str, str]:
        """The values to store. A key of the App's comes with its host, so that it never goes to another."""
        is_the_apps = self.values.keys() & {"private_key", "client_secret"}
        return self.values | ({"github_api_url": self.base.github_api_url} if is_the_apps else {})

    @property
    def webhook_changes(self) -> dict[str, str]:
        """What GitHub has to know, by its own names."""
        url, secret = self.values.get("public_url"), self.values.get("webhook_secret")
        return ({"url": f"{url}/webhook"} if url else {}) | ({"secret": secret} if secret else {})

    def read(self) -> None:
        """Parses the fields that differ from what the page showed, so a page left open undoes no later change."""
        sent = {name: self.typed[name].strip() for name in self.asked if name in self.typed}
        self._parse_all([name for name, text in sent.items() if text != self.typed.get(f"shown_{name}", "")])
        if "public_url" in self.values:
            self._require_public_address()
        if "private_key" in self.values:
            self._require_private_key()


def variables_in_force() -> dict[str, str]:
    """Returns the fields that a variable decides, each with that variable's name."""
    given = Settings()  # the running settings also hold whatever was stored
    fixed = {
        name: given.source_of(name) for name in STORABLE if name in given.model_fields_set and getattr(given, name)
    }
    return ({"private_key": "KEENEYE_PRIVATE_KEY_FILE"} if given.private_key_file else {}) | fixed


def with_values(settings: Settings, values: Mapping[str, str]) -> Settings:
    """Returns a copy of the settings with these values, parsed as a variable's would be."""
    parsed = Settings(**values)  # type: ignore[arg-type]
    return settings.model_copy(update={name: getattr(parsed, name) for name in values})


def _parse(name: str, text: str) -> str:
    if name == "github_api_url":
        text = _api_of(_address(text)) if text else GITHUB_COM
    elif not unwrap(text) and name in _ASK_FOR:
        raise InputError(_ASK_FOR[name])
    elif name == "public_url":
        text = _address(text).removesuffix("/webhook")
    elif name == "app_id" and not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError("The App ID is a number, shown under About in the App's settings.")
    try:
        Settings(**{name: text})  # type: ignore[arg-type]
    except ValidationError as error:
        message = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{message[0].upper()}{message[1:]}.") from None
    return text.replace("\r\n", "\n")


def _address(text: str) -> str:
    address = (text if "://" in text else f"https://{text}").rstrip("/")
    if not _ADDRESS.fullmatch(address):
        raise InputError("This is not a web address. Enter one such as https://name.example.com.")
    return address


def _api_of(address: str) -> str:
    """Returns the API's address for any page of a GitHub host, since people know the address that they browse."""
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
