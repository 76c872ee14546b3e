"""Reads all of a repository's YAML policy files together, wherever their bytes came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.changes.snapshot import Entry as TreeEntry
from bot.changes.snapshot import Kind, Snapshot
from bot.domain.problem import PolicyProblem
from bot.domain.text import decode_document
from bot.policy import config_file
from bot.policy.config import Config, OrganisationConfig
from bot.policy.config_file import C, ParsedConfig, parse_as
from bot.policy.document import keys_within, parse_document, too_large
from bot.policy.entry import Entry
from bot.policy.entry_file import E, EntryFile, ParsedEntries
from bot.policy.exemplar_file import EXEMPLAR_FILE
from bot.policy.exemplars import Exemplar
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.knowledge_file import KNOWLEDGE_FILE
from bot.policy.places import CONFIG_PATH, Role, is_organisation_config, policy_paths, role_of
from bot.policy.spelling import exact
from bot.policy.syntax import AbsentError, UnreadableError, why_absent

Content = bytes | UnreadableError
"""A file's bytes, or why there are none."""

_ENTRY_FILES: dict[Role, EntryFile[Entry]] = {Role.EXEMPLARS: EXEMPLAR_FILE, Role.KNOWLEDGE: KNOWLEDGE_FILE}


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
    """Likewise."""
    problems: tuple[PolicyProblem, ...]
    unreadable: frozenset[str]
    """The files with one problem that hides any others."""
    unseen: tuple[PolicyProblem, ...]
    """Of `problems`, those of files whose text is kept elsewhere, and of settings whose text was not seen at all."""


def read_policy_files(snapshot: Snapshot, of_organisation: bool = False) -> PolicyFiles:
    return parse_policy_files(_contents(snapshot, policy_paths(snapshot.entries)), of_organisation)


def read_organisation_files(snapshot: Snapshot) -> PolicyFiles:
    """Those at the root of an organisation's repository. Any others are for that repository alone."""
    paths = [path for path in policy_paths(snapshot.entries) if "/" not in path]
    return parse_policy_files(_contents(snapshot, paths), of_organisation=True)


def _contents(snapshot: Snapshot, paths: list[str]) -> dict[str, Content]:
    contents = snapshot.read_many(paths)
    return {path: _content(snapshot.entries[path], contents.get(path)) for path in paths}


def _content(entry: TreeEntry, content: bytes | None) -> Content:
    if entry.kind is not Kind.FILE:
        return not_a_file()
    return why_absent(entry, content) or (too_large() if content is None else content)


def not_a_file() -> UnreadableError:
    return UnreadableError(1, "This is a link, and Keeneye never follows links.", "Put the file itself here.")


def parse_policy_files(contents: Mapping[str, Content], of_organisation: bool = False) -> PolicyFiles:
    """`contents` is keyed by paths from the repository's root."""
    paths = policy_paths(contents)
    config_path = next((path for path in paths if role_of(path) is Role.CONFIG), None)
    config = _config(Config, config_path, contents[config_path]) if config_path else ParsedConfig(Config())
    root = next(filter(is_organisation_config, paths), None) if of_organisation else None
    shared = _config(OrganisationConfig, root, contents[root]) if root else ParsedConfig(OrganisationConfig())
    banks = {path: _entries(EXEMPLAR_FILE, path, contents[path]) for path in paths if role_of(path) is Role.EXEMPLARS}
    notes = {path: _entries(KNOWLEDGE_FILE, path, contents[path]) for path in paths if role_of(path) is Role.KNOWLEDGE}
    configs = {path: parsed for path, parsed in ((config_path, config), (root, shared)) if path}
    used: dict[str, ParsedConfig[Config] | ParsedEntries[Entry]] = {**configs, **banks, **notes}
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
            if isinstance(content := contents[path], UnreadableError if path == config_path else AbsentError)
        ),
    )


def problems_in(path: str, content: Content, role: Role, of_organisation: bool = False) -> tuple[PolicyProblem, ...]:
    """For one file by itself, wherever it stands."""
    kind, model = _ENTRY_FILES.get(role), OrganisationConfig if of_organisation else Config
    return _entries(kind, path, content).problems if kind else _config(model, path, content).problems


def role_by_content(content: bytes) -> Role:
    """For a file whose name does not say what it is."""
    try:
        keys = [key.text for key in keys_within(parse_document(content))]
    except UnreadableError:
        keys = re.findall(r"(?m)^[ \t-]*(\w+):", decode_document(content))
    known = {Role.CONFIG: config_file.KEYS} | {role: (kind.top_key, *kind.keys) for role, kind in _ENTRY_FILES.items()}
    return max(known, key=lambda role: sum(bool(exact(key, known[role])) for key in keys))


def _config(model: type[C], path: str, content: Content) -> ParsedConfig[C]:
    if isinstance(content, UnreadableError):
        return ParsedConfig(model(), (_problem(path, content),), in_doubt=tuple(model.model_fields))
    return parse_as(model, content, path)


def _entries(kind: EntryFile[E], path: str, content: Content) -> ParsedEntries[E]:
    if isinstance(content, UnreadableError):
        return ParsedEntries(problems=(_problem(path, content),), readable=False)
    return kind.parse(content, path)


def _unused_config(path: str, used: str | None) -> PolicyProblem:
    fix = f"Merge it into `{used}`." if used else f"Move it to `{CONFIG_PATH}`."
    return PolicyProblem(file=path, line=1, cause="Keeneye does not read its settings from this file.", fix=fix)


def _problem(path: str, error: UnreadableError) -> PolicyProblem:
    return PolicyProblem(file=path, line=error.line, cause=error.cause, fix=error.fix)
