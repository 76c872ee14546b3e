"""The calls that create and change the App, and that find out where it is installed."""

from collections.abc import Iterable
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field

from bot.domain.tasks import Repository
from bot.github.app import App, Installation, Scope
from bot.github.client import Client, connect
from bot.github.hosts import Hosts
from bot.github.manifest import load_manifest
from bot.github.payloads import Repo


class Created(BaseModel, frozen=True):
    id: int
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    client_id: str = ""
    client_secret: str = Field("", repr=False)


class Owner(BaseModel, frozen=True):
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


class Profile(Grants, frozen=True):
    slug: str
    owner: Owner | None = None
    name: str = ""
    client_id: str | None = None


class Installed(Grants, frozen=True):
    """An installation. It keeps its old grants until its owner accepts new ones."""

    id: int
    account: Owner | None = None
    html_url: str | None = None
    suspended_at: str | None = None

    @property
    def owner(self) -> str:
        return (self.account and self.account.name) or f"Installation {self.id}"


async def ask_anonymously(hosts: Hosts, path: str) -> dict[str, object]:
    async with connect(hosts) as github:
        return dict(await Client(github, hosts).get(path))


def creation_page(hosts: Hosts, organisation: str, state: str) -> str:
    """Without an organisation, the App belongs to whoever is signed in."""
    owner = f"/organizations/{quote(organisation)}" if organisation else ""
    return f"{hosts.web}{owner}/settings/apps/new?state={state}"


def install_page(hosts: Hosts, app: Profile) -> str:
    apps = "github-apps" if hosts.api.endswith("/api/v3") else "apps"
    if hosts.web.endswith(".ghe.com") and app.owner:
        apps += f"/{quote(app.owner.name)}"
    return f"{hosts.web}/{apps}/{quote(app.slug)}/installations/new"


def settings_page(hosts: Hosts, app: Profile) -> str:
    owner = app.owner or Owner(type="User")
    kind = {"Organization": "organizations", "Enterprise": "enterprises"}.get(owner.type)
    account = f"/{kind}/{quote(owner.name)}" if kind else ""
    return f"{hosts.web}{account}/settings/apps/{quote(app.slug)}"


async def convert(hosts: Hosts, code: str) -> Created:
    """GitHub answers this once. Its errors repeat the code, which is as good as the key until then."""
    async with connect(hosts) as github:
        answer = await Client(github, hosts).write("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    return Created.model_validate(answer)


async def profile(app: App) -> Profile:
    return Profile.model_validate(await app.client.get("/app"))


async def webhook_url(app: App) -> str:
    return str((await app.client.get("/app/hook/config")).get("url") or "")


async def change_webhook(app: App, **changes: str) -> None:
    """Sets its `url`, its `secret` or both."""
    await app.client.write("PATCH", "/app/hook/config", changes)


async def installations(app: App) -> list[Installed]:
    return [Installed.model_validate(each) async for each in app.client.pages("/app/installations")]


async def installed_repositories(app: App, wanted: Iterable[Installed]) -> dict[int, list[Repository]]:
    """By installation."""
    found = {}
    async with connect(app.hosts) as github:
        for installation in wanted:
            number = installation.id
            client = Client(github, app.hosts, Installation(app, Scope(number, read_only=("metadata",))))
            found[number] = await repositories_of(client, number)
    return found


async def repositories_of(client: Client, installation_id: int) -> list[Repository]:
    """`client` acts as that installation."""
    repos = [Repo.model_validate(it) async for it in client.pages("/installation/repositories", "repositories")]
    return [Repository(github_id=it.id, name=it.full_name, installation_id=installation_id) for it in repos]
