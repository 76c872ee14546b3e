"""Fetches what a review reads: the pull request's code, its repository's policy and its organisation's."""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import partial

from bot.changes.change import Change
from bot.changes.diff import load_change
from bot.changes.fetch import Remote
from bot.changes.git import GitError
from bot.changes.mirror import DiskFullError, FetchedPull, Mirror, mirrors_in, remove_idle
from bot.changes.snapshot import GitSnapshot, Snapshot
from bot.domain.errors import InputError
from bot.domain.tasks import RepositoryRef
from bot.github.app import NoAccessError, TokenScope
from bot.github.client import Token, retry_while_young
from bot.github.errors import GitHubError, RateLimitedError, RefusedError, UnavailableError, missing_permission
from bot.github.organisation import fetch_organisation, granted_policy_repository, is_current
from bot.github.payloads import Pull
from bot.policy.load import Policy, load_policy
from bot.policy.locations import ORGANISATION_REPOSITORY, is_organisation_repository
from bot.policy.organisation import Organisation
from bot.store import repositories
from workers.job_context import JobContext
from workers.pull.context import PullContext

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FetchedCode:
    fetched: FetchedPull
    change: Change
    trusted: Snapshot
    policy: Policy


async def fetch_code(ctx: PullContext, pull: Pull) -> FetchedCode:
    """Fetches the pull request into its mirror and loads the policy. Both can be read while `ctx` is open."""
    services, known = ctx.services, ctx.repository
    token = await _git_token(ctx)
    async with services.fetching[known.id]:  # waiting here costs no thread
        try:
            fetched = await _fetch(ctx, token, pull)
        except DiskFullError:
            if not await asyncio.to_thread(lambda: remove_idle(mirrors_in(services.settings.mirrors))):
                raise
            fetched = await _fetch(ctx, token, pull)

    name, public = pull.base.repo.full_name, not pull.base.repo.private
    organisation = await _organisation_policy(ctx.job, known.ref.model_copy(update={"name": name}), public)

    def read() -> FetchedCode:
        change = load_change(fetched.git, fetched.merge_base, fetched.head)
        trusted = GitSnapshot(fetched.git, fetched.trusted)
        policy = load_policy(
            trusted,
            list(change.by_path),
            lambda: known.last_good_config,
            organisation,
            public=public,
            of_organisation=is_organisation_repository(name),
        )
        return FetchedCode(fetched, change, trusted, policy)

    code = await asyncio.to_thread(read)
    if (own := code.policy.own_config) and not own.is_written_like(known.last_good_config):
        async with ctx.write() as tx:
            await repositories.save_config(tx, known.id, own)
    return code


async def _fetch(ctx: PullContext, token: Token, pull: Pull) -> FetchedPull:
    remote = Remote(f"{ctx.services.app.hosts.repository(pull.base.repo.full_name)}.git", token.secret)
    mirror = Mirror(ctx.settings.mirror_of(ctx.repository.ref.github_id))
    ctx.exit_stack.enter_context(await asyncio.to_thread(mirror.hold))
    fetch = partial(mirror.fetch_pull, remote, pull.number, pull.head.sha, pull.base.ref, pull.base.repo.default_branch)
    return await retry_while_young(token, lambda: asyncio.to_thread(fetch))


async def _git_token(ctx: PullContext) -> Token:
    """Returns a token for fetching. Git never holds one that could push."""
    installation = ctx.installation
    match (await installation.permissions()).get("contents"):
        case None:
            raise RefusedError(403, missing_permission("contents: read"))
        case "write":
            installation = replace(installation, scope=replace(installation.scope, read_only=("contents",)))
    return await installation.token()


async def _organisation_policy(job: JobContext, ref: RepositoryRef, public: bool) -> Organisation | None:
    """Returns the owner's present policy, or else its last good copy. With neither, the job fails and is retried.

    GitHub is asked each time, so that no push, removal or change of visibility has to be heard of.
    """
    async with job.read() as tx:
        known = await repositories.find_organisation(tx, ref)
    last_good = known.policy if known else None
    try:
        policy = await _read_organisation(job, ref, last_good, public)
        if last_good and not policy:  # the token may have been for a repository that has been replaced
            policy = await _read_organisation(job, ref, last_good, public)
    except (GitHubError, GitError, InputError) as error:
        name = f"{ref.owner}/{ORGANISATION_REPOSITORY}"
        if known and not known.unread:
            log.warning("The policy in %s could not be read, so the last good one holds: %s", name, error)
            return last_good and last_good.model_copy(update={"stale": True})
        async with job.write() as tx:
            await repositories.mark_organisation_unread(tx, ref)
        if isinstance(error, RateLimitedError):
            raise
        raise UnavailableError(f"Keeneye could not find out whether {name} holds a policy. {error}") from error
    if not known or known.unread or _policy_version(policy) != _policy_version(last_good):
        async with job.write() as tx:
            await repositories.save_organisation(tx, ref, policy)
    return policy


def _policy_version(policy: Organisation | None) -> tuple[int | None, str, bool] | None:
    return (policy.github_id, policy.commit, policy.private) if policy else None


async def _read_organisation(
    job: JobContext, ref: RepositoryRef, last_good: Organisation | None, public: bool
) -> Organisation | None:
    """Reads the policy with at most one API call, since a new token comes with its repository's description."""
    app = job.services.app
    scope = TokenScope(ref.installation_id, name=ORGANISATION_REPOSITORY, read_only=("contents",))
    async with job.github(scope) as client:
        try:
            described = () if app.has_token(scope) else (await app.grant(scope)).token.repositories
            # For a public repository it also matters whether the policy is private, which git does not say.
            if last_good and not (described or public) and await is_current(client, last_good):
                return last_good
            repository = await granted_policy_repository(client, ref.owner, described)
        except NoAccessError as error:
            # A 422 says that the App is not installed on such a repository, or else that it lacks the permission.
            if error.status != 422 or "permissions" in str(error):
                raise
            repository = None
        if repository is None:
            app.drop(scope)
            return None
        return await fetch_organisation(client, repository, last_good)
