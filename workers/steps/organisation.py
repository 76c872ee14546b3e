"""Finding the organisation's policy that a review has to follow."""

import logging

from bot.changes.process import GitError
from bot.domain.errors import InputError
from bot.domain.tasks import Repository
from bot.github.app import NoAccessError, Scope
from bot.github.errors import GitHubError, RateLimitedError, UnavailableError
from bot.github.organisation import fetch_organisation, find_policy_repository, is_current
from bot.policy.organisation import Organisation
from bot.policy.places import ORGANISATION_REPOSITORY
from bot.store import organisations
from workers.work import Work

log = logging.getLogger(__name__)


async def organisation_of(work: Work, ref: Repository, public: bool) -> Organisation | None:
    """The owner's policy as it is now, or else its last good copy. With neither, the job fails and is tried again.

    GitHub is asked each time, so that no push, removal or change of visibility has to be heard of.
    """
    async with work.read() as tx:
        known = await organisations.of(tx, ref)
    last_good = known.policy if known else None
    try:
        policy = await _read(work, ref, last_good, public)
        if last_good and not policy:  # the token may have been for a repository that has been replaced
            policy = await _read(work, ref, last_good, public)
    except (GitHubError, GitError, InputError) as error:
        name = f"{ref.owner}/{ORGANISATION_REPOSITORY}"
        if known and not known.unread:
            log.warning("The policy in %s could not be read, so the last good one holds: %s", name, error)
            return last_good and last_good.model_copy(update={"stale": True})
        async with work.write() as tx:
            await organisations.mark_unread(tx, ref)
        if isinstance(error, RateLimitedError):
            raise
        raise UnavailableError(f"Keeneye could not find out whether {name} holds a policy. {error}") from error
    if not known or known.unread or _version(policy) != _version(last_good):
        async with work.write() as tx:
            await organisations.keep(tx, ref, policy)
    return policy


def _version(policy: Organisation | None) -> tuple[int | None, str, bool] | None:
    return (policy.github_id, policy.commit, policy.private) if policy else None


async def _read(work: Work, ref: Repository, last_good: Organisation | None, public: bool) -> Organisation | None:
    """Reads the policy with at most one API call, since a new token comes with its repository's description."""
    app, scope = work.services.app, Scope(ref.installation_id, name=ORGANISATION_REPOSITORY, read_only=("contents",))
    async with work.github(scope) as client:
        try:
            described = () if app.holds(scope) else (await app.grant(scope)).token.repositories
            # For a public repository it also matters whether the policy is private, which git does not say.
            if last_good and not (described or public) and await is_current(client, last_good):
                return last_good
            repository = await find_policy_repository(client, ref.owner, described)
        except NoAccessError as error:
            # A 422 says that the App is not installed on such a repository, or else that it lacks the permission.
            if error.status != 422 or "permissions" in str(error):
                raise
            repository = None
        if repository is None:
            app.drop(scope)
            return None
        return await fetch_organisation(client, repository, last_good)
