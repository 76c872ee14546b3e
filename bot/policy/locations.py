"""Where a repository keeps its policy files."""

from collections.abc import Iterable
from enum import Enum, auto

CONFIG_PATH = ".github/keeneye.yaml"
EXEMPLARS_PATH = "review-exemplars.yaml"
KNOWLEDGE_PATH = "review-knowledge.yaml"
ORGANISATION_REPOSITORY = ".keeneye"
ORGANISATION_CONFIG_PATH = "keeneye.yaml"
FOLDERS = ("", ".github", ".ai-sdlc")
"""In order of precedence."""


class PolicyKind(Enum):
    CONFIG = auto()
    EXEMPLARS = auto()
    KNOWLEDGE = auto()
    MISPLACED_CONFIG = auto()


_KIND_OF_STEM = {
    "keeneye": PolicyKind.CONFIG,
    ".keeneye": PolicyKind.CONFIG,
    "review-exemplars": PolicyKind.EXEMPLARS,
    "review-knowledge": PolicyKind.KNOWLEDGE,
}


def policy_kind_of(path: str) -> PolicyKind | None:
    folder, _, name = path.lower().rpartition("/")
    if folder not in FOLDERS:
        return None
    kind = policy_kind_of_name(name)
    if kind is PolicyKind.CONFIG and (folder != ".github" or name.startswith(".")):
        return PolicyKind.MISPLACED_CONFIG
    return kind


def policy_kind_of_name(name: str) -> PolicyKind | None:
    stem, _, extension = name.lower().rpartition(".")
    return _KIND_OF_STEM.get(stem.replace("_", "-")) if extension in ("yaml", "yml") else None


def is_organisation_repository(name: str) -> bool:
    return name.rpartition("/")[2].lower() == ORGANISATION_REPOSITORY


def is_organisation_config(path: str) -> bool:
    """Whether it is where an organisation's repository keeps the settings for all the others."""
    return path.lower() in (ORGANISATION_CONFIG_PATH, "keeneye.yml")


def policy_paths(paths: Iterable[str]) -> list[str]:
    """Returns the policy files among `paths`, in order of precedence."""
    return sorted(filter(policy_kind_of, paths), key=_precedence)


def _precedence(path: str) -> tuple[int, str, bool, str]:
    return FOLDERS.index(path.lower().rpartition("/")[0]), path.lower(), not path.islower(), path
