"""A case as the pipeline takes it."""

from bot.changes.change import Change
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.git_snapshot import GitSnapshot
from bot.changes.history import intent_of
from bot.domain.intent import Intent
from bot.evaluation.corpus import Arm, Case
from bot.evaluation.reversal import reversed_fix
from bot.evaluation.setting import Setting
from bot.policy.config import Config
from bot.policy.exemplar_file import builtin_exemplars
from bot.policy.instructions import load_instructions
from bot.policy.knowledge_file import builtin_knowledge
from bot.policy.load import Policy
from bot.review.subject import Subject


def change_of(git: Git, case: Case) -> Change:
    return (reversed_fix if case.arm is Arm.PRE_FIX else load_change)(git, case.parent, case.commit)


def subject_of(git: Git, case: Case, change: Change, setting: Setting, branch: str) -> Subject:
    """The setting alone is the policy. CI and the team's instructions are as they were before the commit."""
    trusted = GitSnapshot(git, case.parent)
    policy = Policy(
        config=Config(effort=setting.effort, knowledge=setting.retrieval),
        exemplars=builtin_exemplars(),
        knowledge=builtin_knowledge() if setting.retrieval else (),
        instructions=load_instructions(trusted, list(change.by_path)),
    )
    intent = Intent() if case.arm is Arm.PRE_FIX else intent_of([git.text("log", "-1", "--format=%B", case.commit)])
    return Subject(change, trusted, policy, branch, intent)
