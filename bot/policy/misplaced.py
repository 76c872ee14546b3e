"""Warnings about policy that is written and has no effect. They fail nothing, since such a file may be a sample."""

from collections.abc import Iterable, Iterator

from bot.changes.snapshot import Snapshot
from bot.domain.gitignore import matches
from bot.domain.problem import PolicyProblem
from bot.policy.config import Config
from bot.policy.config_file import parse_config
from bot.policy.files import read_policy_files
from bot.policy.places import CONFIG_PATH, Role, role_of, role_of_name
from bot.policy.spelling import shown

MAX_WARNINGS = 20
_FIXES = {
    Role.CONFIG: f"Move its settings to `{CONFIG_PATH}`, under `overrides` if they are for one folder.",
    Role.EXEMPLARS: "Move its entries to the root's `review-exemplars.yaml`, with `paths` if they are for one folder.",
    Role.KNOWLEDGE: "Move its entries to the root's `review-knowledge.yaml`.",
}


def warnings_in(snapshot: Snapshot) -> list[PolicyProblem]:
    config = read_policy_files(snapshot).config.config
    return [*misplaced_files(snapshot, snapshot.entries, config), *idle_overrides(snapshot, config)]


def misplaced_files(snapshot: Snapshot, paths: Iterable[str], config: Config) -> Iterator[PolicyProblem]:
    """Those of `paths` that are named like a policy file, in a folder where none is read."""
    roles = {path: role for path in paths if (role := role_of_name(path.rpartition("/")[2])) and not role_of(path)}
    wanted = [path for path in sorted(roles) if path in snapshot.entries and not config.ignores(path)]
    for path, content in snapshot.read_many(wanted[:MAX_WARNINGS]).items():
        # A workflow or a deployment may be called keeneye.yaml too.
        if roles[path] is not Role.CONFIG or _holds_settings(content):
            fix = f"{_FIXES[roles[path]]} If it is only a sample, list it under `ignore`."
            yield PolicyProblem(file=path, line=1, cause="Keeneye reads no policy file in this folder.", fix=fix)


def idle_overrides(snapshot: Snapshot, config: Config) -> Iterator[PolicyProblem]:
    """The gates that `config` gives to paths that match no file, which is what a misspelt folder looks like."""
    for override in config.overrides:
        if override.fail_on not in (None, "never") and not any(matches(override.paths, it) for it in snapshot.entries):
            cause = f"No file matches {shown(', '.join(override.paths))}, so that override's gate guards nothing yet."
            yield PolicyProblem(file=CONFIG_PATH, line=1, cause=cause, fix="Check the spelling of its `paths`.")


def _holds_settings(content: bytes) -> bool:
    return parse_config(content).config != Config()
