"""Reads all of a repository's YAML policy files together, wherever their bytes came from.

Policy that is written and has no effect gets a warning. It fails nothing, since such a file may be a sample.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bot.changes.snapshot import EntryKind, Snapshot, TreeEntry
from bot.domain.gitignore import matches
from bot.domain.report import PolicyProblem
from bot.domain.text import decode_document
from bot.policy import config_file
from bot.policy.config import Config, OrganisationConfig
from bot.policy.config_file import C, ParsedConfig, parse_as, parse_config
from bot.policy.entries import E, EntryFile, ParsedEntries, PolicyEntry
from bot.policy.exemplars import EXEMPLAR_FILE, Exemplar
from bot.policy.knowledge import KNOWLEDGE_FILE, KnowledgeEntry
from bot.policy.locations import (
    CONFIG_PATH,
    PolicyKind,
    is_organisation_config,
    policy_kind_of,
    policy_kind_of_name,
    policy_paths,
)
from bot.policy.values import exact_match, show_value
from bot.policy.yaml_reader import (
    AbsentPolicyError,
    UnreadablePolicyError,
    keys_within,
    parse_document,
    too_large,
    why_absent,
)

PolicyContent = bytes | UnreadablePolicyError
"""A file's bytes, or why there are none."""

_ENTRY_FILES: dict[PolicyKind, EntryFile[PolicyEntry]] = {
    PolicyKind.EXEMPLARS: EXEMPLAR_FILE,
    PolicyKind.KNOWLEDGE: KNOWLEDGE_FILE,
}

MAX_WARNINGS = 20
_FIXES = {
    PolicyKind.CONFIG: f"Move its settings to `{CONFIG_PATH}`, under `overrides` if they are for one folder.",
    PolicyKind.EXEMPLARS: (
        "Move its entries to the root's `review-exemplars.yaml`, with `paths` if they are for one folder."
    ),
    PolicyKind.KNOWLEDGE: "Move its entries to the root's `review-knowledge.yaml`.",
}


@dataclass(frozen=True)
class PolicyFiles:
    config: ParsedConfig[Config]
    organisation_config: ParsedConfig[OrganisationConfig]
    """The defaults, except in an organisation's repository."""
    exemplars: tuple[Exemplar, ...]
    """The repository's own, in order of precedence. Two files may use one id."""
    exemplars_file: str | None
    """The first file that holds exemplars."""
    knowledge: tuple[KnowledgeEntry, ...]
    """In order of precedence too."""
    problems: tuple[PolicyProblem, ...]
    unreadable: frozenset[str]
    """The files with one problem that hides any others."""
    unseen: tuple[PolicyProblem, ...]
    """Of `problems`, those of files whose text is kept elsewhere, and of settings whose text was not seen at all."""


def read_policy_files(snapshot: Snapshot, of_organisation: bool = False) -> PolicyFiles:
    return parse_policy_files(_contents(snapshot, policy_paths(snapshot.entries)), of_organisation)


def read_organisation_files(snapshot: Snapshot) -> PolicyFiles:
    """Reads the policy files at the root of an organisation's repository. Any others are for that repository alone."""
    paths = [path for path in policy_paths(snapshot.entries) if "/" not in path]
    return parse_policy_files(_contents(snapshot, paths), of_organisation=True)


def parse_policy_files(contents: Mapping[str, PolicyContent], of_organisation: bool = False) -> PolicyFiles:
    """Parses the policy files among `contents`, which is keyed by paths from the repository's root."""
    paths = policy_paths(contents)
    config_path = next((path for path in paths if policy_kind_of(path) is PolicyKind.CONFIG), None)
    config = _config(Config, config_path, contents[config_path]) if config_path else ParsedConfig(Config())
    root = next(filter(is_organisation_config, paths), None) if of_organisation else None
    shared = _config(OrganisationConfig, root, contents[root]) if root else ParsedConfig(OrganisationConfig())
    banks = {
        path: _entries(EXEMPLAR_FILE, path, contents[path])
        for path in paths
        if policy_kind_of(path) is PolicyKind.EXEMPLARS
    }
    notes = {
        path: _entries(KNOWLEDGE_FILE, path, contents[path])
        for path in paths
        if policy_kind_of(path) is PolicyKind.KNOWLEDGE
    }
    configs = {path: parsed for path, parsed in ((config_path, config), (root, shared)) if path}
    used: dict[str, ParsedConfig[Config] | ParsedEntries[PolicyEntry]] = {**configs, **banks, **notes}
    return PolicyFiles(
        config=config,
        organisation_config=shared,
        exemplars=tuple(exemplar for parsed in banks.values() for exemplar in parsed.entries),
        exemplars_file=next(iter(banks), None),
        knowledge=tuple(entry for parsed in notes.values() for entry in parsed.entries),
        problems=(
            *(problem for parsed in used.values() for problem in parsed.problems),
            *(
                _unused_config(path, config_path if "/" in path else root or config_path)
                for path in paths
                if path not in used
            ),
        ),
        unreadable=frozenset(path for path, parsed in used.items() if not parsed.readable),
        unseen=tuple(
            _problem(path, content)
            for path in used
            if isinstance(
                content := contents[path], UnreadablePolicyError if path == config_path else AbsentPolicyError
            )
        ),
    )


def problems_in(
    path: str, content: PolicyContent, kind: PolicyKind, of_organisation: bool = False
) -> tuple[PolicyProblem, ...]:
    """Checks one file by itself, wherever it stands."""
    entry_file, model = _ENTRY_FILES.get(kind), OrganisationConfig if of_organisation else Config
    return _entries(entry_file, path, content).problems if entry_file else _config(model, path, content).problems


def policy_kind_by_content(content: bytes) -> PolicyKind:
    """Guesses a file's kind from its keys, for one whose name does not say what it is."""
    try:
        keys = [key.value for key in keys_within(parse_document(content))]
    except UnreadablePolicyError:
        keys = re.findall(r"(?m)^[ \t-]*(\w+):", decode_document(content))
    known = {PolicyKind.CONFIG: config_file.KEYS} | {
        kind: (file.top_key, *file.keys) for kind, file in _ENTRY_FILES.items()
    }
    return max(known, key=lambda kind: sum(bool(exact_match(key, known[kind])) for key in keys))


def warnings_in(snapshot: Snapshot) -> list[PolicyProblem]:
    config = read_policy_files(snapshot).config.config
    return [*misplaced_files(snapshot, snapshot.entries, config), *unmatched_overrides(snapshot, config)]


def misplaced_files(snapshot: Snapshot, paths: Iterable[str], config: Config) -> Iterator[PolicyProblem]:
    """Warns of those of `paths` that are named like a policy file, in a folder where none is read."""
    kinds = {
        path: kind
        for path in paths
        if (kind := policy_kind_of_name(path.rpartition("/")[2])) and not policy_kind_of(path)
    }
    wanted = [path for path in sorted(kinds) if path in snapshot.entries and not config.ignores(path)]
    for path, content in snapshot.read_many(wanted[:MAX_WARNINGS]).items():
        # A workflow or a deployment may be called keeneye.yaml too.
        if kinds[path] is not PolicyKind.CONFIG or _holds_settings(content):
            fix = f"{_FIXES[kinds[path]]} If it is only a sample, list it under `ignore`."
            yield PolicyProblem(file=path, line=1, cause="Keeneye reads no policy file in this folder.", fix=fix)


def unmatched_overrides(snapshot: Snapshot, config: Config) -> Iterator[PolicyProblem]:
    """Warns of each gate on paths that match no file, which is what a misspelt folder looks like."""
    for override in config.overrides:
        if override.fail_on not in (None, "never") and not any(matches(override.paths, it) for it in snapshot.entries):
            cause = (
                f"No file matches {show_value(', '.join(override.paths))}, so that override's gate guards nothing yet."
            )
            yield PolicyProblem(file=CONFIG_PATH, line=1, cause=cause, fix="Check the spelling of its `paths`.")


def not_a_file() -> UnreadablePolicyError:
    return UnreadablePolicyError(1, "This is a link, and Keeneye never follows links.", "Put the file itself here.")


def _contents(snapshot: Snapshot, paths: list[str]) -> dict[str, PolicyContent]:
    contents = snapshot.read_many(paths)
    return {path: _content(snapshot.entries[path], contents.get(path)) for path in paths}


def _content(entry: TreeEntry, content: bytes | None) -> PolicyContent:
    if entry.kind is not EntryKind.FILE:
        return not_a_file()
    return why_absent(entry, content) or (too_large() if content is None else content)


def _config(model: type[C], path: str, content: PolicyContent) -> ParsedConfig[C]:
    if isinstance(content, UnreadablePolicyError):
        return ParsedConfig(model(), (_problem(path, content),), doubtful_keys=tuple(model.model_fields))
    return parse_as(model, content, path)


def _entries(file: EntryFile[E], path: str, content: PolicyContent) -> ParsedEntries[E]:
    if isinstance(content, UnreadablePolicyError):
        return ParsedEntries(problems=(_problem(path, content),), readable=False)
    return file.parse(content, path)


def _unused_config(path: str, used: str | None) -> PolicyProblem:
    fix = f"Merge it into `{used}`." if used else f"Move it to `{CONFIG_PATH}`."
    return PolicyProblem(file=path, line=1, cause="Keeneye does not read its settings from this file.", fix=fix)


def _problem(path: str, error: UnreadablePolicyError) -> PolicyProblem:
    return PolicyProblem(file=path, line=error.line, cause=error.cause, fix=error.fix)


def _holds_settings(content: bytes) -> bool:
    return parse_config(content).config != Config()
