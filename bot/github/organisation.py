"""Gets an owner's policy from its `.keeneye` repository."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from bot.changes.fetch import Remote, fetch, remote_tip
from bot.changes.git import GitError
from bot.changes.scratch import empty_tree, scratch_repository
from bot.changes.snapshot import GitSnapshot
from bot.github.client import Client, Token, retry_while_young
from bot.github.errors import RefusedError
from bot.github.payloads import Repo
from bot.github.repository import RepositoryApi
from bot.policy.locations import ORGANISATION_REPOSITORY
from bot.policy.organisation import Organisation, read_organisation


async def find_policy_repository(client: Client, owner: str, described: Sequence[Repo] = ()) -> Repo | None:
    """Finds the owner's policy repository, and asks only if GitHub has not just `described` it.

    None if the client's token sees no such repository. Raises GitHubError if GitHub does not say.
    """
    api = RepositoryApi(client, f"{owner}/{ORGANISATION_REPOSITORY}")
    minted_for = {each.full_name.lower() for each in (await client.token()).repositories}
    if api.name.lower() not in minted_for:  # or else it exists, and a 404 is worth waiting out
        client = client.expecting_refusals(probe_path="/installation/repositories")
    try:
        repository = described[0] if described else Repo.model_validate(await client.get(api.path))
    except RefusedError as error:
        if error.status == 404:
            return None
        raise
    return repository if repository.full_name.lower() == api.name.lower() else None  # a former name still leads to it


async def fetch_organisation(client: Client, repository: Repo, last_good: Organisation | None = None) -> Organisation:
    """Returns the policy at the default branch's tip, which is fetched only if `last_good` is of another commit."""
    token = await client.token()
    remote = _remote(client, token, repository.full_name)
    return await retry_while_young(token, lambda: asyncio.to_thread(_read, remote, repository, last_good))


async def is_current(client: Client, organisation: Organisation) -> bool:
    """Whether git says that its repository is still at that commit, which costs no API call."""

    def ask(remote: Remote) -> bool:
        with suppress(GitError), scratch_repository(None) as git:
            return remote_tip(git, remote, "HEAD") == organisation.commit
        return False

    return await asyncio.to_thread(ask, _remote(client, await client.token(), organisation.name))


def _remote(client: Client, token: Token, name: str) -> Remote:
    return Remote(f"{client.hosts.repository(name)}.git", token.secret)


def _read(remote: Remote, repository: Repo, last_good: Organisation | None) -> Organisation:
    branch = f"refs/heads/{repository.default_branch}"
    with scratch_repository(None) as git:
        commit = remote_tip(git, remote, branch)
        if last_good and commit == last_good.commit:
            organisation = last_good
        else:
            if commit:  # a new repository has none
                fetch(git, remote, [f"+{branch}:refs/policy"], ["--depth=1"])
                commit = git.text("rev-parse", "--verify", "refs/policy")
            organisation = read_organisation(
                GitSnapshot(git, commit or empty_tree(git)), repository.full_name, last_good
            )
    return organisation.model_copy(
        update={"commit": commit, "github_id": repository.id, "private": repository.private is not False}
    )
