"""The calls that create the App, and that find out where it is installed."""

from collections.abc import Callable
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field

from bot.domain.tasks import Repository
from bot.github.app import App, Installation, Scope
from bot.github.client import Client, connect
from bot.github.hosts import Hosts
from bot.github.payloads import Repo


class Created(BaseModel, frozen=True):
    id: int
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    client_id: str = ""
    client_secret: str = Field("", repr=False)


class Owner(BaseModel, frozen=True):
    name: str = Field("", validation_alias=AliasChoices("login", "slug"))  # an enterprise has only a slug


class Profile(BaseModel, frozen=True):
    slug: str
    owner: Owner | None = None
    name: str = ""
    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()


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


async def convert(hosts: Hosts, code: str) -> Created:
    """GitHub answers this once. Its errors repeat the code, which is as good as the key until then."""
    async with connect(hosts) as github:
        answer = await Client(github, hosts).write("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    return Created.model_validate(answer)


async def profile(app: App) -> Profile:
    return Profile.model_validate(await app.client.get("/app"))


async def webhook_url(app: App) -> str:
    return str((await app.client.get("/app/hook/config")).get("url") or "")


async def set_webhook_secret(app: App, secret: str) -> None:
    await app.client.write("PATCH", "/app/hook/config", {"secret": secret})


async def installed_repositories(app: App, allows: Callable[[str], bool]) -> dict[int, list[Repository]]:
    """By installation, without those that are suspended or whose owner is not allowed."""
    found = {}
    async with connect(app.hosts) as github:
        async for installation in app.client.pages("/app/installations"):
            if installation.get("suspended_at") or not allows((installation.get("account") or {}).get("login", "")):
                continue
            number = installation["id"]
            client = Client(github, app.hosts, Installation(app, Scope(number, read_only=("metadata",))))
            found[number] = await repositories_of(client, number)
    return found


async def repositories_of(client: Client, installation_id: int) -> list[Repository]:
    """`client` acts as that installation."""
    repos = [Repo.model_validate(it) async for it in client.pages("/installation/repositories", "repositories")]
    return [Repository(github_id=it.id, name=it.full_name, installation_id=installation_id) for it in repos]
