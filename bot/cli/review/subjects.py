"""Turning the options of `keeneye review` into the subject of a review."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from bot.changes.hunks import MAX_CHANGE_BYTES
from bot.changes.local import LocalChange, local_change
from bot.cli.input_file import read_input
from bot.cli.review import Options
from bot.cli.review.organisation import organisation_in, runs_in_public
from bot.cli.teams import is_organisation_checkout
from bot.domain.errors import InputError
from bot.policy.config import Config
from bot.policy.config_file import parse_config
from bot.policy.load import load_policy
from bot.policy.organisation import Organisation
from bot.policy.places import Role, role_of
from bot.review.subject import Subject
from bot.settings import Settings


class Opened(NamedTuple):
    subject: Subject
    branch: str
    repository: str | None = None
    """Known only for a pull request."""
    uncommitted: bool = False


def open_subject(options: Options, settings: Settings, tell: Callable[[str], None]) -> AbstractContextManager[Opened]:
    organisation = organisation_in(options.org_policy) if options.org_policy else None
    if options.url is None:
        return _local_subject(options, organisation, tell)
    if options.base or options.head or options.diff or options.policy or options.repo != Path():
        raise InputError(
            "A pull request brings its own change and policy. Leave out --repo, --base, --head, --diff and --policy."
        )
    from bot.cli.review.pull_request import pull_request_subject  # githubkit is slow to import

    subject, repository, number = pull_request_subject(options.url, settings, organisation, tell)
    return nullcontext(Opened(subject, f"pull request {number}", repository))


@contextmanager
def _local_subject(
    options: Options, organisation: Organisation | None, tell: Callable[[str], None]
) -> Iterator[Opened]:
    with local_change(options.repo, options.base, options.head, read_diff(options.diff), options.policy) as local:
        tell(f"Keeneye: {local.label}")
        if local.hunks_only:
            tell("The diff fits no checkout here, so the model can read only the lines that it shows.")
        policy = load_policy(
            local.trusted,
            list(local.change.by_path),
            lambda: _last_good_config(local),
            organisation,
            public=runs_in_public(),
            of_organisation=is_organisation_checkout(options.repo),
        )
        subject = Subject(local.change, local.trusted, policy, local.base_branch, local.intent, left_out=local.left_out)
        yield Opened(subject, local.branch, uncommitted=local.uncommitted)


def read_diff(name: str | None) -> bytes | None:
    try:
        return None if name is None else read_input(name, MAX_CHANGE_BYTES)
    except OSError as error:
        raise InputError(f"--diff {name}: {error.strerror}. Give a file, or - for standard input.") from None


def _last_good_config(local: LocalChange) -> Config | None:
    paths = [path for path in local.trusted.entries if role_of(path) is Role.CONFIG]
    versions = (parse_config(content) for path in paths for content in local.earlier_versions(path))
    return next((parsed.config for parsed in versions if parsed.ok), None)
