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
from bot.github.repository import RepositoryApi, granted_repositories
from bot.policy.locations import ORGANISATION_REPOSITORY
from bot.policy.organisation import Organisation, read_organisation


async def find_policy_repository(client: Client, owner: str) -> Repo | None:
    """Finds the owner's policy repository with a person's token, or returns None if that sees no such repository."""
    try:
        repository = await client.get(RepositoryApi(client, f"{owner}/{ORGANISATION_REPOSITORY}").path)
    except RefusedError as error:
        if error.status == 404:
            return None
        raise
    return _policy_among([Repo.model_validate(repository)], owner)


async def granted_policy_repository(client: Client, owner: str, described: Sequence[Repo]) -> Repo | None:
    """Finds it among the repositories of the App's token, and lists those only if GitHub has not `described` them.

    A list is used because a young token's 404 would not say whether the repository exists.
    """
    return _policy_among(described or await granted_repositories(client), owner)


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


def _policy_among(repositories: Sequence[Repo], owner: str) -> Repo | None:
    """Picks it by its present name, since a former name still leads to a repository."""
    name = f"{owner}/{ORGANISATION_REPOSITORY}".lower()
    return next((each for each in repositories if each.full_name.lower() == name), None)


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
