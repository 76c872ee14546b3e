"""An owner's `.keeneye` repository, which holds the defaults for all of that owner's repositories."""

from typing import Self

from pydantic import BaseModel, field_serializer

from bot.changes.snapshot import Snapshot
from bot.domain.report import PolicyProblem, SettingSource
from bot.policy.config import Config, OrganisationConfig
from bot.policy.exemplars import Exemplar
from bot.policy.files import read_organisation_files
from bot.policy.instructions import load_review_file
from bot.policy.instructions.selection import Instruction
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.locations import ORGANISATION_CONFIG_PATH, PolicyKind, policy_kind_of

GATE_BYPASS_KEYS = frozenset({"ignore", "skip_authors", "skip_base_branches"})
"""These let code pass unread, so they are enforced wherever a gate is. A label passes nothing under a gate."""


class Organisation(BaseModel, frozen=True):
    """An owner's policy as it was read, in a form that can be stored."""

    name: str
    """`owner/.keeneye`, or a folder."""
    github_id: int | None = None
    commit: str = ""
    private: bool = True
    config: OrganisationConfig = OrganisationConfig()
    exemplars: tuple[Exemplar, ...] = ()
    knowledge: tuple[KnowledgeEntry, ...] = ()
    instructions: tuple[Instruction, ...] = ()
    problems: tuple[PolicyProblem, ...] = ()
    unseen: tuple[PolicyProblem, ...] = ()
    """What could not be read, with no last good copy to stand in."""
    settings_read: bool = True
    """False if its settings are among those."""
    stale: bool = False
    """GitHub could not be asked for it, so this is the last good copy."""

    @field_serializer("config")
    def _as_written(self, config: OrganisationConfig) -> dict[str, object]:
        return config.model_dump(mode="json", exclude_unset=True)

    @classmethod
    def unread(cls, name: str, cause: str, fix: str) -> Self:
        problem = PolicyProblem(file=f"{name}/{ORGANISATION_CONFIG_PATH}", line=1, cause=cause, fix=fix)
        return cls(name=name, private=False, unseen=(problem,), settings_read=False)

    @property
    def enforced(self) -> frozenset[str]:
        config, listed = self.config, frozenset(self.config.enforce)
        folders = "overrides" in listed and config.model_copy(update={"fail_on": None}).gates().anywhere
        return listed | GATE_BYPASS_KEYS if folders or ("fail_on" in listed and config.gates().anywhere) else listed

    def is_withheld_from(self, public: bool) -> bool:
        return public and self.private and not self.config.share_with_public

    def without_text(self) -> Self:
        """Returns a copy with only the settings. Even a problem quotes the file, so none is told in full."""
        vague = {
            "line": 1,
            "cause": "The organisation's private policy has a mistake.",
            "fix": "Run `keeneye check` there.",
        }
        problems, unseen = (
            tuple(dict.fromkeys(each.but(**vague, file=self.name) for each in found))
            for found in (self.problems, self.unseen)
        )
        text = dict.fromkeys(("exemplars", "knowledge", "instructions"), ())
        return self.model_copy(update={**text, "problems": problems, "unseen": unseen})


def read_organisation(snapshot: Snapshot, name: str, last_good: Organisation | None = None) -> Organisation:
    """Reads the policy files at the snapshot's root. Where one cannot be read, `last_good` stands in for it."""
    files, guidance = read_organisation_files(snapshot), load_review_file(snapshot, name)
    parsed = files.organisation_config
    fallback = last_good if last_good and not last_good.unseen else None
    lost = {policy_kind_of(path) for path in files.unreadable} if fallback else set()
    settings_read = parsed.ok or fallback is not None
    unseen = () if fallback else (*files.unseen, *(() if parsed.ok else parsed.problems), *guidance.absent)

    def named(problems: tuple[PolicyProblem, ...]) -> tuple[PolicyProblem, ...]:
        return tuple(each.but(file=f"{name}/{each.file}") for each in dict.fromkeys(problems))

    return Organisation(
        name=name,
        config=parsed.with_fallback(fallback.config) if fallback else parsed.config,
        exemplars=fallback.exemplars if fallback and PolicyKind.EXEMPLARS in lost else files.exemplars,
        knowledge=fallback.knowledge if fallback and PolicyKind.KNOWLEDGE in lost else files.knowledge,
        instructions=fallback.instructions if fallback and guidance.absent else guidance.instructions,
        problems=named((*files.problems, *guidance.unused)),
        unseen=named(unseen),
        settings_read=settings_read,
    )


def combine(own: Config, organisation: Organisation | None) -> tuple[Config, dict[str, SettingSource]]:
    """Returns the settings in force, and by dotted name where each one that is not a default came from."""
    shared = organisation.config if organisation else OrganisationConfig()
    enforced = organisation.enforced if organisation else frozenset()
    theirs, ours = _flattened(shared), _flattened(own)
    sources = dict.fromkeys(theirs, SettingSource.ORGANISATION) | dict.fromkeys(ours, SettingSource.REPOSITORY)
    sources |= {name: SettingSource.ENFORCED for name in Config.setting_names() if name.partition(".")[0] in enforced}
    values = theirs | {name: value for name, value in ours.items() if sources[name] is SettingSource.REPOSITORY}
    config = Config.from_settings(values)
    if sources.get("overrides") is SettingSource.REPOSITORY:
        # An enforced key keeps the organisation's overrides, and takes none of the repository's.
        kept = tuple(filter(None, (each.only(enforced) for each in shared.overrides)))
        added = tuple(filter(None, (each.only(each.model_fields_set - enforced) for each in own.overrides)))
        config = config.model_copy(update={"overrides": kept + added})
    return config, sources


def _flattened(config: Config) -> dict[str, object]:
    """Returns the settings that the config's file sets, by dotted name."""
    written: dict[str, object] = {}
    for name in config.model_fields_set & Config.model_fields.keys():
        if isinstance(value := getattr(config, name), BaseModel):
            written |= {f"{name}.{inner}": getattr(value, inner) for inner in value.model_fields_set}
        else:
            written[name] = value
    return written
