"""Getting a pull request's code and its repository's policy into the mirror."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from bot.changes.change import Change
from bot.changes.diff import load_change
from bot.changes.fetch import Remote
from bot.changes.git_snapshot import GitSnapshot
from bot.changes.mirror import DiskFull, Fetched, Mirror
from bot.changes.mirror_budget import mirrors_in, remove_idle
from bot.changes.snapshot import Snapshot
from bot.github.errors import RefusedError, missing_permission
from bot.github.payloads import Pull
from bot.github.tokens import Token, retry_while_young
from bot.policy.load import Policy, load_policy
from bot.policy.places import is_organisation_repository
from bot.store import repositories
from workers.steps.desk import Desk
from workers.steps.organisation import organisation_of


@dataclass(frozen=True)
class Code:
    fetched: Fetched
    change: Change
    trusted: Snapshot
    policy: Policy


async def fetch_code(desk: Desk, pull: Pull) -> Code:
    """It can be read for as long as the desk is open."""
    services, known = desk.work.services, desk.repository
    token = await _git_token(desk)
    async with services.fetching[known.id]:  # waiting here costs no thread
        try:
            fetched = await _fetch(desk, token, pull)
        except DiskFull:
            if not await asyncio.to_thread(lambda: remove_idle(mirrors_in(services.settings.mirrors))):
                raise
            fetched = await _fetch(desk, token, pull)

    name, public = pull.base.repo.full_name, not pull.base.repo.private
    organisation = await organisation_of(desk.work, known.ref.model_copy(update={"name": name}), public)

    def read() -> Code:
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
        return Code(fetched, change, trusted, policy)

    code = await asyncio.to_thread(read)
    if (own := code.policy.own_config) and not own.is_written_like(known.last_good_config):
        async with desk.work.write() as tx:
            await repositories.keep_config(tx, known.id, own)
    return code


async def _fetch(desk: Desk, token: Token, pull: Pull) -> Fetched:
    remote = Remote(f"{desk.work.services.app.hosts.repository(pull.base.repo.full_name)}.git", token.secret)
    mirror = Mirror(desk.work.settings.mirror_of(desk.repository.ref.github_id))
    desk.held.enter_context(await asyncio.to_thread(mirror.hold))
    fetch = partial(mirror.fetch_pull, remote, pull.number, pull.head.sha, pull.base.ref, pull.base.repo.default_branch)
    return await retry_while_young(token, lambda: asyncio.to_thread(fetch))


async def _git_token(desk: Desk) -> Token:
    """Git never holds a token that could push."""
    installation = desk.installation
    match (await installation.permissions()).get("contents"):
        case None:
            raise RefusedError(403, missing_permission("contents: read"))
        case "write":
            installation = replace(installation, scope=replace(installation.scope, read_only=("contents",)))
    return await installation.token()
