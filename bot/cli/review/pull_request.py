"""Fetches a pull request from GitHub as the input of `keeneye review`. Nothing is written to GitHub."""

import asyncio
import atexit
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.changes.diff import load_change
from bot.changes.fetch import Remote
from bot.changes.git import GitError
from bot.changes.mirror import Mirror
from bot.changes.snapshot import GitSnapshot
from bot.cli.data_folder import make_data_folder
from bot.domain.ci import CheckResult
from bot.domain.errors import InputError
from bot.domain.intent import Intent
from bot.github.checks import ci_results
from bot.github.client import Client, Token, connect
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.github.hosts import Hosts
from bot.github.organisation import fetch_organisation, find_policy_repository
from bot.github.payloads import Pull
from bot.github.repository import RepositoryApi
from bot.policy.load import load_policy
from bot.policy.locations import ORGANISATION_REPOSITORY, is_organisation_repository
from bot.policy.organisation import Organisation
from bot.review.inputs import ReviewInput
from bot.settings import Settings

_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?([^/]+)/([\w-][\w.-]*/[\w.-]+)/pulls?/(\d{1,9})(?:[/?#].*)?", re.I)


@dataclass(frozen=True)
class _PersonalToken:
    value: str

    async def token(self) -> Token:
        return Token(self.value)

    def forget(self) -> bool:
        return False


def pull_request_input(
    url: str, settings: Settings, organisation: Organisation | None, tell: Callable[[str], None]
) -> tuple[ReviewInput, str, int]:
    """Returns the input, the repository's present name and the number.

    Without an `organisation`, the owner's is fetched.
    """
    hosts = Hosts(settings.github_api_url)
    name, number = _parse(url, hosts)
    token = settings.github_token.get_secret_value() if settings.github_token else None
    try:
        pull, intent, checks = asyncio.run(_read(hosts, token, name, number))
    except GitHubError as error:
        raise InputError(f"{error} {_advice(error, token)}".strip()) from error
    repository = pull.base.repo
    tell(f"Keeneye: pull request {number} of {repository.full_name} at {pull.head.sha[:7]}")
    tell("Fetching the code…")
    make_data_folder(settings.data_dir)
    mirror = Mirror(settings.mirror_of(repository.id))
    atexit.register(mirror.hold().close)  # a server may be trimming the same folder
    fetched = mirror.fetch_pull(
        Remote(f"{hosts.repository(repository.full_name)}.git", token),
        number,
        pull.head.sha,
        pull.base.ref,
        repository.default_branch,
        base_commit=None if pull.is_open else pull.base.sha,
    )
    change = load_change(fetched.git, fetched.merge_base, fetched.head)
    trusted = GitSnapshot(fetched.git, fetched.trusted)
    policy = load_policy(
        trusted,
        list(change.by_path),
        organisation=organisation or asyncio.run(_organisation(hosts, token, repository.full_name.partition("/")[0])),
        public=not repository.private,
        of_organisation=is_organisation_repository(repository.full_name),
    )
    review_input = ReviewInput(change, trusted, policy, pull.base.ref, intent, checks)
    return review_input, repository.full_name, number


def _parse(url: str, hosts: Hosts) -> tuple[str, int]:
    address = _ADDRESS.fullmatch(url.strip())
    if not address:
        raise InputError(
            f"{url!r} is not the address of a pull request, such as {hosts.web}/OWNER/NAME/pull/123. "
            "For a local checkout, use --repo, --base and --head."
        )
    if address[1].lower() != hosts.web.partition("://")[2].lower():  # the token must go to no other host
        raise InputError(
            f"That pull request is on {address[1]}, but Keeneye is set up for {hosts.web}. "
            "For an Enterprise Server, set KEENEYE_GITHUB_API_URL to https://HOST/api/v3."
        )
    return address[2], int(address[3])


async def _read(hosts: Hosts, token: str | None, name: str, number: int) -> tuple[Pull, Intent, Sequence[CheckResult]]:
    async with connect(hosts) as github:
        api = RepositoryApi(Client(github, hosts, _PersonalToken(token) if token else None), name)
        pull = await api.pull(number)
        return pull, await api.intent(pull), await ci_results(api, pull.head.sha)


async def _organisation(hosts: Hosts, token: str | None, owner: str) -> Organisation | None:
    """Fetches the owner's policy. Returns None if the token sees no `.keeneye` repository."""
    async with connect(hosts) as github:
        client = Client(github, hosts, _PersonalToken(token) if token else None)
        try:
            repository = await find_policy_repository(client, owner)
            return await fetch_organisation(client, repository) if repository else None
        except (GitHubError, GitError) as error:
            fix = "Try again, or give a checkout of it with --org-policy."
            return Organisation.unread(f"{owner}/{ORGANISATION_REPOSITORY}", str(error), fix)


def _advice(error: GitHubError, token: str | None) -> str:
    if isinstance(error, RateLimitedError):
        return f"Try again in {error.seconds:.0f} seconds{'' if token else ', or set GITHUB_TOKEN'}."
    if not isinstance(error, RefusedError):
        return "Try again."
    if token is None:
        return "Check the address; for a private repository, set GITHUB_TOKEN."
    return "Check the address, and that GITHUB_TOKEN can read the repository's contents and pull requests."
