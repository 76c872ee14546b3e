"""Turns the options of `keeneye review` into a review's input: the change, and the policy that applies to it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from bot.changes.diff import MAX_CHANGE_BYTES
from bot.changes.local import LocalChange, local_change
from bot.changes.scratch import folder_snapshot
from bot.cli.commands.review import ReviewOptions
from bot.cli.input_files import read_input
from bot.cli.teams import is_organisation_checkout
from bot.domain.errors import InputError
from bot.policy.config import Config
from bot.policy.config_file import parse_config
from bot.policy.load import load_policy
from bot.policy.locations import ORGANISATION_REPOSITORY, PolicyKind, policy_kind_of, policy_kind_of_name
from bot.policy.organisation import Organisation, read_organisation
from bot.review.inputs import ReviewInput
from bot.settings import Settings


class OpenedInput(NamedTuple):
    input: ReviewInput
    branch: str
    repository: str | None = None
    """Known only for a pull request."""
    uncommitted: bool = False


def open_input(
    options: ReviewOptions, settings: Settings, tell: Callable[[str], None]
) -> AbstractContextManager[OpenedInput]:
    organisation = _read_org_policy(options.org_policy) if options.org_policy else None
    if options.url is None:
        return _local_input(options, organisation, tell)
    if options.base or options.head or options.diff or options.policy or options.repo != Path():
        raise InputError(
            "A pull request brings its own change and policy. Leave out --repo, --base, --head, --diff and --policy."
        )
    from bot.cli.review.pull_request import pull_request_input  # githubkit is slow to import

    review_input, repository, number = pull_request_input(options.url, settings, organisation, tell)
    return nullcontext(OpenedInput(review_input, f"pull request {number}", repository))


def read_diff(name: str | None) -> bytes | None:
    try:
        return None if name is None else read_input(name, MAX_CHANGE_BYTES)
    except OSError as error:
        raise InputError(f"--diff {name}: {error.strerror}. Give a file, or - for standard input.") from None


@contextmanager
def _local_input(
    options: ReviewOptions, organisation: Organisation | None, tell: Callable[[str], None]
) -> Iterator[OpenedInput]:
    with local_change(options.repo, options.base, options.head, read_diff(options.diff), options.policy) as local:
        tell(f"Keeneye: {local.label}")
        if local.hunks_only:
            tell("The diff fits no checkout here, so the model can read only the lines that it shows.")
        policy = load_policy(
            local.trusted,
            list(local.change.by_path),
            lambda: _last_good_config(local),
            organisation,
            public=_runs_in_public(),
            of_organisation=is_organisation_checkout(options.repo),
        )
        review_input = ReviewInput(
            local.change, local.trusted, policy, local.base_branch, local.intent, left_out=local.left_out
        )
        yield OpenedInput(review_input, local.branch, uncommitted=local.uncommitted)


def _last_good_config(local: LocalChange) -> Config | None:
    paths = [path for path in local.trusted.entries if policy_kind_of(path) is PolicyKind.CONFIG]
    versions = (parse_config(content) for path in paths for content in local.earlier_versions(path))
    return next((parsed.config for parsed in versions if parsed.ok), None)


def _read_org_policy(folder: Path) -> Organisation:
    """Reads an organisation's policy from a folder. It counts as private, since a folder does not say."""
    folder = folder.expanduser()
    advice = f"Give a checkout of your organisation's {ORGANISATION_REPOSITORY} repository."
    try:
        names = [path.name for path in folder.iterdir()]
    except OSError as error:
        raise InputError(f"--org-policy {folder}: {error.strerror}. {advice}") from None
    if not any(policy_kind_of_name(name) or name.lower() == "review.md" for name in names):
        raise InputError(f"--org-policy {folder}: it has no keeneye.yaml or other policy file at its top. {advice}")
    with folder_snapshot(folder) as snapshot:
        return read_organisation(snapshot, ORGANISATION_REPOSITORY)


def _runs_in_public() -> bool:
    """Whether this is a public repository's run of GitHub Actions, whose log anyone can read."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return False
    try:
        return not json.loads(Path(path).read_bytes())["repository"]["private"]
    except (OSError, ValueError, LookupError, TypeError):
        return True
