"""What a file's path says about it."""

import re
from enum import Enum, auto
from functools import lru_cache

from bot.structure.languages import UNKNOWN, language_of, suffix_of


class FileRole(Enum):
    SOURCE = auto()
    BUILD = auto()  # not a program, but it decides what runs: a manifest, a workflow, a Dockerfile
    PROSE = auto()
    DATA = auto()
    OTHER = auto()


_BUILD = re.compile(
    r"^\.(github/(workflows|actions)|circleci)/"
    r"|(^|/)((Docker|Container|Make|GNUmake|Jenkins|Gem|Rake|Pip|Proc|[Jj]ust)file(\.[\w-]+)?|CMakeLists\.txt"
    r"|(package|composer)\.json|(pyproject|Cargo)\.toml|setup\.cfg|go\.mod|pom\.xml|bun\.lockb"
    r"|(requirements/?|constraints)[\w-]*\.txt|(action|\.gitlab-ci|(docker-)?compose[\w.-]*)\.ya?ml)$"
    r"|\.(gradle|cmake|mk|csproj|gemspec)$"
)
_PROSE = re.compile(r"\.(mdx?|markdown|rst|txt|adoc|org|tex|pod|[1-9])$|(^|/)(licen[cs]e|notice|changelog|readme)$")
_DATA = re.compile(
    r"\.(json[lc5]?|ndjson|geojson|ya?ml|toml|xml|csv|tsv|svg|snap|shot|golden|log|dat|out|pot?|xliff|har|ini|map)"
)
_TEST = re.compile(
    r"(^|/)(tests?|Tests?|specs?|__tests__|__mocks__|testdata|testsuite|e2e|[\w.]+\.Tests?)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|([._-](test|spec|unittest)s?|[a-z0-9](Tests?|Spec))\.\w+$"
)


@lru_cache(maxsize=4096)
def role_of(path: str) -> FileRole:
    if language_of(path) is not UNKNOWN:
        return FileRole.SOURCE
    if _BUILD.search(path):
        return FileRole.BUILD
    if _PROSE.search(path.lower()):
        return FileRole.PROSE
    return FileRole.DATA if _DATA.fullmatch(suffix_of(path)) else FileRole.OTHER


def is_source(path: str) -> bool:
    """Whether it is in a programming language. Tests are source too."""
    return role_of(path) is FileRole.SOURCE


@lru_cache(maxsize=4096)
def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def distance(path: str, other: str) -> int:
    """Counts the folders that lead to only one of the two."""
    return len(set(folder_of(path).split("/")) ^ set(folder_of(other).split("/")))
