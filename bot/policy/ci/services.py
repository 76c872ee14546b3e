"""Checks from outside GitHub Actions, which count only when their name is plainly that of a tool or a service."""

import re
from collections.abc import Iterator

from bot.domain.ci import Concern
from bot.policy.ci.call import Call
from bot.policy.ci.commands import follow
from bot.policy.ci.data import dig, strings
from bot.policy.ci.precommit import CONFIG
from bot.policy.ci.repository import Repository
from bot.policy.ci.tools import CSHARP, GO, JVM, PYTHON, RUBY, RUST, WEB, C, Use

_FILLER = re.compile(r"run|checks?|lint|tests?|job|ci|(?:py|python|node|go)?\d[\d.]*")
_SERVICES = ("codecov", "coveralls", "semgrep", "snyk")
_COMMANDS = {
    "ruff": "ruff check",
    "ruff format": "ruff format --check",
    "black": "black --check .",
    "prettier": "prettier --check .",
    "golangci": "golangci-lint run",
    "clippy": "cargo clippy",
    "rustfmt": "cargo fmt --check",
    "go": "go test ./...",
    "go vet": "go vet ./...",
    "cargo": "cargo test",
    "pre commit": "pre-commit run --all-files",
    **{name: name for name in ("eslint", "flake8", "pyright", "tsc", "pytest", "jest", "vitest", "rubocop", "rspec")},
    **{name: f"{name} ." for name in ("mypy", "pylint", "shellcheck", "bandit")},
}
_CODEQL_LANGUAGES = {
    **{"python": PYTHON, "go": GO, "ruby": RUBY, "rust": RUST, "csharp": CSHARP},
    **{"javascript": WEB, "typescript": WEB, "java": JVM, "kotlin": JVM, "c": C, "cpp": C},
}


def uses_named(repo: Repository, check: str) -> Iterator[Use]:
    name, call = check.lower(), Call(repo)
    words = re.findall(r"[\w.]+", re.split(r"[:/]", name)[-1].replace("_", " "))
    plain = " ".join(word for word in words if not _FILLER.fullmatch(word))
    if name.startswith("pre-commit.ci"):
        skipped = ",".join(strings(dig(repo.data(CONFIG), "ci", "skip")))
        yield from follow(call.setting({"SKIP": skipped}).running("pre-commit", "run", "--all-files"))
    elif plain == "codeql":
        yield codeql(repo, "")
    elif service := next((word for word in re.findall(r"\w+", name)[:2] if word in _SERVICES), ""):
        yield from follow(call.running(service))
    elif plain in _COMMANDS and (plain not in ("go", "cargo") or {"test", "tests"} & set(words)):
        yield from follow(call.running(*_COMMANDS[plain].split()))


def codeql(repo: Repository, languages: str) -> Use:
    """With no languages named, CodeQL scans all that it knows."""
    names = re.split(r"[-,\s]+", languages) if languages else _CODEQL_LANGUAGES
    suffixes = tuple(suffix for name in names for suffix in _CODEQL_LANGUAGES.get(name, ()))
    return Use("CodeQL", Concern.SECURITY, frozenset(file for file in repo.changed if file.endswith(suffixes)))
