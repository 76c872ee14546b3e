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


class Role(Enum):
    CONFIG = auto()
    EXEMPLARS = auto()
    KNOWLEDGE = auto()
    MISPLACED_CONFIG = auto()


_ROLE_OF_STEM = {
    "keeneye": Role.CONFIG,
    ".keeneye": Role.CONFIG,
    "review-exemplars": Role.EXEMPLARS,
    "review-knowledge": Role.KNOWLEDGE,
}


def role_of(path: str) -> Role | None:
    folder, _, name = path.lower().rpartition("/")
    if folder not in FOLDERS:
        return None
    role = role_of_name(name)
    if role is Role.CONFIG and (folder != ".github" or name.startswith(".")):
        return Role.MISPLACED_CONFIG
    return role


def role_of_name(name: str) -> Role | None:
    stem, _, extension = name.lower().rpartition(".")
    return _ROLE_OF_STEM.get(stem.replace("_", "-")) if extension in ("yaml", "yml") else None


def is_organisation_repository(name: str) -> bool:
    return name.rpartition("/")[2].lower() == ORGANISATION_REPOSITORY


def is_organisation_config(path: str) -> bool:
    """Whether it is where an organisation's repository keeps the settings for all the others."""
    return path.lower() in (ORGANISATION_CONFIG_PATH, "keeneye.yml")


def policy_paths(paths: Iterable[str]) -> list[str]:
    """The policy files among `paths`. Where two disagree, the earlier wins."""
    return sorted(filter(role_of, paths), key=_precedence)


def _precedence(path: str) -> tuple[int, str, bool, str]:
    return FOLDERS.index(path.lower().rpartition("/")[0]), path.lower(), not path.islower(), path
