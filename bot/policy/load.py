"""Loads the policy that a review follows, and reports what a change does to it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot
from bot.domain.gates import strictest
from bot.domain.report import OrganisationStatus, PolicyProblem, PolicyStatus, SettingSource
from bot.policy.config import Config, settings_of
from bot.policy.config_file import ParsedConfig
from bot.policy.entries import E
from bot.policy.exemplars import Exemplar, builtin_exemplars
from bot.policy.files import misplaced_files, read_policy_files, unmatched_overrides
from bot.policy.instructions import load_guidance
from bot.policy.instructions.discovery import instruction_location
from bot.policy.instructions.selection import Instruction
from bot.policy.knowledge import KnowledgeEntry, builtin_knowledge
from bot.policy.locations import PolicyKind, is_organisation_config, policy_kind_of
from bot.policy.organisation import Organisation, combine


@dataclass(frozen=True)
class Policy:
    config: Config = field(default_factory=Config)
    exemplars: tuple[Exemplar, ...] = ()
    """The repository's own, then the organisation's and the built-in ones that they do not replace."""
    knowledge: tuple[KnowledgeEntry, ...] = ()
    """Likewise, but empty unless `config.knowledge` is on."""
    instructions: tuple[Instruction, ...] = ()
    guidance_paths: frozenset[str] = frozenset()
    """Where the instructions' text came from, imported and linked files included."""
    unused_guidance: tuple[PolicyProblem, ...] = ()
    problems: tuple[PolicyProblem, ...] = ()
    unseen: tuple[PolicyProblem, ...] = ()
    """The files whose text could not be had. Without them, no review is complete."""
    warnings: tuple[PolicyProblem, ...] = ()
    settings_read: bool = True
    """False if a settings file could not be had, so that it may set a gate."""
    own_config: Config | None = None
    """The repository's own settings, to keep as its last good ones. None if any had to come from elsewhere."""
    sources: Mapping[str, SettingSource] = field(default_factory=dict)
    """Where each setting that is not a default came from."""
    organisation: OrganisationStatus | None = None
    of_organisation: bool = False
    """Whether this is the organisation's own repository, whose root holds the policy for all the others."""
    exemplars_file: str | None = None
    """Where a new exemplar belongs, if the repository has such a file."""

    @property
    def failures(self) -> tuple[str, ...]:
        """Why a review that follows this policy is incomplete, as sentences."""
        return tuple(f"The policy in {each.file} was not followed. {each.cause} {each.fix}" for each in self.unseen)


def load_policy(
    trusted: Snapshot,
    changed_paths: Sequence[str],
    last_good: Callable[[], Config | None] = lambda: None,
    organisation: Organisation | None = None,
    *,
    public: bool = False,
    of_organisation: bool = False,
) -> Policy:
    """Combines the repository's policy with the organisation's and the built-in entries.

    `trusted` is the default branch, never the change. `last_good` is called only if its config is broken.
    """
    files = read_policy_files(trusted, of_organisation)
    fallback = None if files.config.ok else last_good()
    own = files.config.with_fallback(fallback) if fallback else _not_below(files.config, organisation)
    config, sources = combine(own, organisation)
    shared, status = _usable_part(organisation, public, of_organisation)
    exemplars = (
        (shared.exemplars, files.exemplars) if "exemplars" in shared.enforced else (files.exemplars, shared.exemplars)
    )
    knowledge = files.knowledge + shared.knowledge + builtin_knowledge() if config.knowledge else ()
    guidance = load_guidance(trusted, changed_paths)
    return Policy(
        config=config,
        exemplars=_first_of_each_id(exemplars[0] + exemplars[1] + builtin_exemplars()),
        knowledge=_first_of_each_id(knowledge),
        instructions=(
            *(it for it in shared.instructions if it.scope.includes_any(changed_paths)),
            *guidance.instructions,
        ),
        guidance_paths=guidance.source_paths,
        unused_guidance=guidance.unused,
        problems=files.problems + shared.problems,
        unseen=files.unseen + guidance.absent + shared.unseen,
        warnings=(*misplaced_files(trusted, trusted.entries, config), *unmatched_overrides(trusted, own)),
        settings_read=shared.settings_read
        and all(policy_kind_of(each.file) is not PolicyKind.CONFIG for each in files.unseen),
        own_config=own if files.config.ok else None,
        sources=sources,
        organisation=status,
        of_organisation=of_organisation,
        exemplars_file=files.exemplars_file,
    )


def policy_status(policy: Policy, change: Change) -> PolicyStatus:
    touched = sorted(change.touched)
    settings = settings_of(policy.config, policy.sources, bool(policy.organisation and policy.organisation.withheld))
    return PolicyStatus(
        organisation=policy.organisation,
        settings=tuple(setting for setting in settings if setting.source is not SettingSource.DEFAULT),
        warnings=(*(it for it in policy.warnings if it.file not in touched), *_introduced_warnings(policy, change)),
        problems=tuple(problem for problem in policy.problems if problem not in policy.unseen),
        settings_read=policy.settings_read,
        changed=tuple(
            path for path in touched if _is_policy_file(path, policy.of_organisation) or path in policy.guidance_paths
        ),
        broken=_introduced_problems(change, policy.of_organisation) if any(map(policy_kind_of, touched)) else (),
        exemplars_file=policy.exemplars_file,
        unused_guidance=tuple(note for note in policy.unused_guidance if note not in policy.unseen),
    )


def _not_below(parsed: ParsedConfig[Config], organisation: Organisation | None) -> Config:
    """Returns the file's settings. A gate that was guessed from a broken file does not lower the organisation's."""
    if not (organisation and "fail_on" in parsed.doubtful_keys and parsed.config.fail_on):
        return parsed.config
    return parsed.config.model_copy(update={"fail_on": strictest([parsed.config.fail_on, organisation.config.fail_on])})


def _usable_part(
    organisation: Organisation | None, public: bool, of_organisation: bool
) -> tuple[Organisation, OrganisationStatus | None]:
    """Returns what a review takes from the organisation besides its settings, and what the report says of that."""
    if organisation is None:
        return Organisation(name=""), None
    withheld = organisation.is_withheld_from(public)
    name, commit = organisation.name, organisation.commit
    status = OrganisationStatus(name=name, commit=commit, stale=organisation.stale, withheld=withheld)
    if of_organisation:  # it reads those files as its own, and a pull request that mends them must be able to pass
        return Organisation(name=name), status
    return organisation.without_text() if withheld else organisation, status


def _first_of_each_id(entries: Sequence[E]) -> tuple[E, ...]:
    by_id: dict[str, E] = {}
    for entry in entries:
        by_id.setdefault(entry.id.casefold(), entry)
    return tuple(by_id.values())


def _is_policy_file(path: str, of_organisation: bool) -> bool:
    if of_organisation and is_organisation_config(path):
        return True
    return (
        policy_kind_of(path) in (PolicyKind.CONFIG, PolicyKind.EXEMPLARS, PolicyKind.KNOWLEDGE)
        or instruction_location(path) is not None
    )


def _introduced_warnings(policy: Policy, change: Change) -> list[PolicyProblem]:
    """Returns the warnings about the files that the change touches, as it leaves them."""
    warnings = list(misplaced_files(change.head, change.by_path, policy.config))
    if any(policy_kind_of(path) is PolicyKind.CONFIG for path in change.by_path):
        warnings += unmatched_overrides(change.head, read_policy_files(change.head).config.config)
    return warnings


def _introduced_problems(change: Change, of_organisation: bool) -> tuple[PolicyProblem, ...]:
    """Returns the problems that the change adds to the policy files.

    A problem is known by its file and cause, since an edit above it moves its line.
    """
    before, after = (read_policy_files(side, of_organisation) for side in (change.base, change.head))
    old_paths = {file.path: file.old_path for file in change.files}
    added = {(file.path, line.new) for file in change.files if policy_kind_of(file.path) for line in file.added}
    old: Counter[tuple[str | None, str]] = Counter((problem.file, problem.cause) for problem in before.problems)
    introduced = []
    # Of two problems with one cause, the old one is that on a line which the change left alone.
    for problem in sorted(after.problems, key=lambda each: (each.file, each.line) in added):
        old_path = old_paths.get(problem.file, problem.file)
        was_hidden = old_path in before.unreadable and (problem.file, problem.line) not in added
        old[old_path, problem.cause] -= 1
        if old[old_path, problem.cause] < 0 and not was_hidden:
            introduced.append(problem)
    return tuple(sorted(introduced, key=after.problems.index))
