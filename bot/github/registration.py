"""Creates the App from its manifest, changes its settings, and finds out where it is installed.

The manifest, app.yml, is the one list of the permissions and events that the App needs.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field
from ruamel.yaml import YAML

from bot.assets import asset
from bot.domain.tasks import RepositoryRef
from bot.github.app import App, Installation, TokenScope
from bot.github.client import Client, connect
from bot.github.hosts import Hosts
from bot.github.repository import repositories_of

MAX_NAME_CHARS = 34
_RANKS = {"read": 1, "write": 2, "admin": 3}
_SENT_WITH_CHECKS_WRITE = ("check_run", "check_suite")  # whether or not GitHub lists them as subscribed
_ALSO_POLLED = ("pull_request_review_thread",)


class AppManifest(BaseModel, frozen=True):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]

    def missing_permissions(self, granted: Mapping[str, str]) -> dict[str, str]:
        """Returns each permission that falls short, with the level that it needs."""
        needed = self.default_permissions.items()
        return {name: level for name, level in needed if _RANKS.get(granted.get(name, ""), 0) < _RANKS[level]}

    def missing_events(self, subscribed: Collection[str]) -> list[str]:
        heard = *subscribed, *_SENT_WITH_CHECKS_WRITE, *_ALSO_POLLED
        return [event for event in self.default_events if event not in heard]

    def for_github(
        self, *, suffix: str, public_url: str, created_url: str, installed_url: str, callback_url: str
    ) -> dict[str, object]:
        """Returns the manifest to submit. `suffix` sets the name apart, since no two Apps may share one."""
        return self.model_dump(mode="json") | {
            "name": f"{self.name} {suffix}"[:MAX_NAME_CHARS],
            "url": public_url,
            "hook_attributes": {"url": f"{public_url}/webhook"},
            "redirect_url": created_url,
            "setup_url": installed_url,
            "callback_urls": [callback_url],
        }


@cache
def load_manifest() -> AppManifest:
    return AppManifest.model_validate(YAML(typ="safe").load(asset("app.yml")))


class CreatedApp(BaseModel, frozen=True):
    id: int
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    client_id: str = ""
    client_secret: str = Field("", repr=False)


class AppOwner(BaseModel, frozen=True):
    name: str = Field("", validation_alias=AliasChoices("login", "slug"))  # an enterprise has only a slug
    type: str = "Enterprise"


class Grants(BaseModel, frozen=True):
    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()

    @property
    def missing_permissions(self) -> list[str]:
        return [f"{name}: {level}" for name, level in load_manifest().missing_permissions(self.permissions).items()]

    @property
    def missing_events(self) -> list[str]:
        return load_manifest().missing_events(self.events)


class AppProfile(Grants, frozen=True):
    slug: str
    owner: AppOwner | None = None
    name: str = ""
    client_id: str | None = None


class Installed(Grants, frozen=True):
    """An installation. It keeps its old grants until its owner accepts new ones."""

    id: int
    account: AppOwner | None = None
    html_url: str | None = None
    suspended_at: str | None = None

    @property
    def owner(self) -> str:
        return (self.account and self.account.name) or f"Installation {self.id}"


async def ask_anonymously(hosts: Hosts, path: str) -> dict[str, object]:
    async with connect(hosts) as github:
        return dict(await Client(github, hosts).get(path))


def creation_page(hosts: Hosts, organisation: str, state: str) -> str:
    """Returns the address that takes a manifest. Without an organisation, the App belongs to whoever is signed in."""
    owner = f"/organizations/{quote(organisation)}" if organisation else ""
    return f"{hosts.web}{owner}/settings/apps/new?state={state}"


def install_page(hosts: Hosts, app: AppProfile) -> str:
    apps = "github-apps" if hosts.api.endswith("/api/v3") else "apps"
    if hosts.web.endswith(".ghe.com") and app.owner:
        apps += f"/{quote(app.owner.name)}"
    return f"{hosts.web}/{apps}/{quote(app.slug)}/installations/new"


def settings_page(hosts: Hosts, app: AppProfile) -> str:
    owner = app.owner or AppOwner(type="User")
    kind = {"Organization": "organizations", "Enterprise": "enterprises"}.get(owner.type)
    account = f"/{kind}/{quote(owner.name)}" if kind else ""
    return f"{hosts.web}{account}/settings/apps/{quote(app.slug)}"


async def convert(hosts: Hosts, code: str) -> CreatedApp:
    """Trades the code from a submitted manifest for the new App's credentials.

    GitHub answers this once. Its errors repeat the code, which is as good as the key until then.
    """
    async with connect(hosts) as github:
        answer = await Client(github, hosts).write("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    return CreatedApp.model_validate(answer)


async def profile(app: App) -> AppProfile:
    return AppProfile.model_validate(await app.client.get("/app"))


async def webhook_url(app: App) -> str:
    return str((await app.client.get("/app/hook/config")).get("url") or "")


async def change_webhook(app: App, **changes: str) -> None:
    """Sets the webhook's `url`, its `secret` or both."""
    await app.client.write("PATCH", "/app/hook/config", changes)


async def installations(app: App) -> list[Installed]:
    return [Installed.model_validate(each) async for each in app.client.pages("/app/installations")]


async def installed_repositories(app: App, wanted: Iterable[Installed]) -> dict[int, list[RepositoryRef]]:
    """Returns the repositories of each installation, by its id."""
    found = {}
    async with connect(app.hosts) as github:
        for installation in wanted:
            number = installation.id
            client = Client(github, app.hosts, Installation(app, TokenScope(number, read_only=("metadata",))))
            found[number] = await repositories_of(client, number)
    return found
