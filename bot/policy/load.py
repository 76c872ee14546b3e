"""The policy that a review follows, and what a change does to it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot
from bot.domain.problem import PolicyProblem
from bot.domain.report import PolicyStatus
from bot.policy.config import Config
from bot.policy.entry_file import E
from bot.policy.exemplar_file import builtin_exemplars
from bot.policy.exemplars import Exemplar
from bot.policy.files import read_policy_files
from bot.policy.instructions import load_guidance
from bot.policy.instructions.places import place_of
from bot.policy.instructions.selection import Instruction
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.knowledge_file import builtin_knowledge
from bot.policy.places import Role, role_of


@dataclass(frozen=True)
class Policy:
    config: Config = field(default_factory=Config)
    exemplars: tuple[Exemplar, ...] = ()
    """The repository's own, then the built-in ones that they do not replace."""
    knowledge: tuple[KnowledgeEntry, ...] = ()
    """Likewise, but empty unless `config.knowledge` is on."""
    instructions: tuple[Instruction, ...] = ()
    guidance_paths: frozenset[str] = frozenset()
    """Where the instructions' text came from, imported and linked files included."""
    unused_guidance: tuple[PolicyProblem, ...] = ()
    problems: tuple[PolicyProblem, ...] = ()
    unseen: tuple[PolicyProblem, ...] = ()
    """The files whose text could not be had. Without them, no review is complete."""
    config_ok: bool = True
    """Whether `config` is worth keeping as the last good one. False if any of it had to come from elsewhere."""

    @property
    def failures(self) -> tuple[str, ...]:
        """Why a review that follows this policy is incomplete, as sentences."""
        return tuple(f"The policy in {each.file} was not followed. {each.cause} {each.fix}" for each in self.unseen)


def load_policy(
    trusted: Snapshot, changed_paths: Sequence[str], last_good: Callable[[], Config | None] = lambda: None
) -> Policy:
    """`trusted` is the default branch, never the change. `last_good` is called only if its config is broken."""
    files = read_policy_files(trusted)
    fallback = None if files.config.ok else last_good()
    config = files.config.backed_by(fallback) if fallback else files.config.config
    guidance = load_guidance(trusted, changed_paths)
    return Policy(
        config=config,
        exemplars=_first_of_each_id(files.exemplars + builtin_exemplars()),
        knowledge=_first_of_each_id(files.knowledge + builtin_knowledge()) if config.knowledge else (),
        instructions=guidance.instructions,
        guidance_paths=guidance.obeyed,
        unused_guidance=guidance.unused,
        problems=files.problems,
        unseen=files.unseen + guidance.absent,
        config_ok=files.config.ok,
    )


def policy_status(policy: Policy, change: Change) -> PolicyStatus:
    touched = sorted(change.touched)
    return PolicyStatus(
        problems=tuple(problem for problem in policy.problems if problem not in policy.unseen),
        settings_read=all(role_of(problem.file) is not Role.CONFIG for problem in policy.unseen),
        changed=tuple(path for path in touched if _is_policy_file(path) or path in policy.guidance_paths),
        broken=_introduced_problems(change) if any(map(role_of, touched)) else (),
        unused_guidance=tuple(note for note in policy.unused_guidance if note not in policy.unseen),
    )


def _first_of_each_id(entries: Sequence[E]) -> tuple[E, ...]:
    by_id: dict[str, E] = {}
    for entry in entries:
        by_id.setdefault(entry.id.casefold(), entry)
    return tuple(by_id.values())


def _is_policy_file(path: str) -> bool:
    return role_of(path) in (Role.CONFIG, Role.EXEMPLARS, Role.KNOWLEDGE) or place_of(path) is not None


def _introduced_problems(change: Change) -> tuple[PolicyProblem, ...]:
    """A problem is known by its file and cause, since an edit above it moves its line."""
    before, after = read_policy_files(change.base), read_policy_files(change.head)
    old_paths = {file.path: file.old_path for file in change.files}
    added = {(file.path, line.new) for file in change.files if role_of(file.path) for line in file.added}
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
