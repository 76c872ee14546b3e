"""Each parser as a function of bytes, with the errors by which it may refuse them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from pydantic import ValidationError

from benchmarks.fuzz import samples
from bot.changes.change import Change, FileChange, FileStatus
from bot.changes.diff import parse_hunks
from bot.changes.local import local_change
from bot.changes.patch_file import read_patch_file
from bot.changes.snapshot import EntryKind, SearchMatch, Snapshot, TreeEntry, decode
from bot.ci.boundary import derive_boundary
from bot.cli.events import exported_events, sarif_events
from bot.cli.formats.sarif_input import read_runs
from bot.cli.input_files import JsonDocument, read_documents
from bot.domain.errors import InputError
from bot.domain.events import numbered
from bot.domain.gitignore import matches
from bot.domain.text import decode_text
from bot.github import markdown
from bot.github.commands import find_command, unquoted_text
from bot.github.reviews import hunks_of
from bot.github.webhooks import MAX_COMMENT_CHARS, parse_webhook
from bot.policy.config_file import parse_config
from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.load import Policy
from bot.policy.locations import EXEMPLARS_PATH
from bot.review.batches import plan_batches
from bot.review.inputs import ReviewInput
from bot.review.stages.preprocess import preprocess
from bot.structure.generated import GitAttributes
from tests.support.cases import replay
from tests.support.repos import make_change

REPO_URL = "https://github.com/acme/shop"
PATHS = ["src/a.py", "src/a.js", "a b/" + "a/" * 40 + "a" * 200]


@dataclass(frozen=True)
class Target:
    read: Callable[[bytes], object]
    samples: Sequence[bytes]
    words: Sequence[bytes] = ()
    refusals: tuple[type[Exception], ...] = ()
    share: float = 1
    """Of the rounds. Less for a target that starts git."""


class Files(Snapshot):
    """Without git, which would take most of the time."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._entries = {path: TreeEntry(EntryKind.FILE, path, len(content)) for path, content in files.items()}

    @property
    def entries(self) -> Mapping[str, TreeEntry]:
        return self._entries

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        return {path: self._files[path] for path in paths if path in self._files}

    def search(self, pattern: str, limit: int, under: str = "") -> list[SearchMatch]:
        raise NotImplementedError

    def files_mentioning(self, words: Sequence[str]) -> dict[str, set[str]]:
        raise NotImplementedError


def _patch(content: bytes) -> None:
    for patch in read_patch_file(content).patches:
        parse_hunks(decode_text(patch.body))


def _lone_diff(content: bytes) -> None:
    with TemporaryDirectory() as folder, local_change(Path(folder), diff=content) as local:
        preprocess(ReviewInput(local.change, local.trusted, Policy(), "main"))


def _source(content: bytes) -> None:
    with TemporaryDirectory() as folder:
        change = make_change(folder, {"a.py": samples.SOURCE}, dict.fromkeys(("a.py", "b.ts", "c.lua"), content))
        plan_batches(preprocess(ReviewInput(change, change.base, Policy(), "main")).reviewed)


def _ci(path: str, command: str, content: bytes) -> None:
    workflow = json.dumps({"on": "pull_request", "jobs": {"a": {"steps": [{"run": command}]}}}).encode()
    files = Files({".github/workflows/ci.yml": workflow, **dict.fromkeys(PATHS, b""), path: content})
    change = Change(tuple(FileChange(path, path, FileStatus.MODIFIED) for path in PATHS), files, files)
    derive_boundary(files, change, PATHS, None, "main", None).model_dump_json()


def _config(content: bytes) -> None:
    parsed = parse_config(content)
    for value in (parsed.config, *parsed.problems):
        value.model_dump_json()
    for path in PATHS:
        matches(parsed.config.ignore, path)


def _exemplars(content: bytes) -> None:
    parsed = EXEMPLAR_FILE.parse(content, EXEMPLARS_PATH)
    for value in (*parsed.entries, *parsed.problems):
        value.model_dump_json()


def _attributes(content: bytes) -> None:
    attributes = GitAttributes(Files({".gitattributes": content}))
    for path in PATHS:
        attributes.get(path, "linguist-generated")


def _command(content: bytes) -> None:
    body = decode(content)[:MAX_COMMENT_CHARS]  # as the webhook cuts it
    find_command(body, "keeneye")
    unquoted_text(body)


def _markdown(content: bytes) -> None:
    text = decode(content)
    for written in (markdown.prose(text, REPO_URL), markdown.inline(text, REPO_URL), markdown.fenced(text)):
        assert len(markdown.clip(written, len(written) // 2).encode()) <= len(written) // 2


def _documents(content: bytes) -> list[JsonDocument]:
    with NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        return read_documents(file.name)


def _sarif(content: bytes) -> None:
    for run in (run for document in _documents(content) for run in read_runs(document)):
        for event in sarif_events(run, "acme/shop"):
            event.model_dump_json()


def _events(content: bytes) -> None:
    events = exported_events(_documents(content), None)
    for value in (*events, *replay(numbered(events, Counter())).profiles):
        value.model_dump_json()


def _webhook(content: bytes) -> None:
    for event in ("pull_request", "issue_comment", "check_run", "installation", "installation_repositories"):
        with suppress(ValidationError):
            if order := parse_webhook(event, content):
                order.task.model_dump_json()


def _words(text: str) -> list[bytes]:
    return [word.encode() for word in text.split("¦")]


_DIFF = _words("@@ -1 +1 @@\n¦@@ -0,0 +1 @@\n¦\\\n¦/dev/null¦ and ¦--- a\n+++ b\n¦.git/¦copy from x\n¦=?¦?=¦160000")
_SHELL = _words('$(¦${¦"$(¦<<¦<(¦=(¦[[ ¦((¦ || ¦ && ¦if ¦{ ¦a=b ¦$A¦exit¦source x\n¦cd a;¦**/¦--¦a|¦unset PWD;¦{a,')
_YAML = _words("- ¦: ¦? ¦&a ¦*a¦!!¦|\n¦---\n¦%YAML ¦\\U¦\\ud800¦*a*¦**/a/¦[z-a]¦[!¦fail_on: ¦<<: ¦${{")
_MARKDOWN = _words("**¦__¦*a ¦](¦![¦[a]¦```¦> ¦- ¦1. ¦<a ¦<!--¦&#¦://¦www.¦|-¦\n\n¦/keeneye ¦a\n¦`\n¦gh-¦sk-¦eyJ")

TARGETS = {
    "patch": Target(_patch, samples.PATCHES, _DIFF, (InputError,)),
    "lone-diff": Target(_lone_diff, samples.PATCHES, _DIFF, (InputError,), share=0.15),
    "hunks": Target(lambda content: hunks_of(decode(content)), [samples.HUNKS], _DIFF),
    "source": Target(_source, [samples.SOURCE], _SHELL, share=0.1),
    "shell": Target(partial(_ci, "ci/run.sh", "ci/run.sh a"), [samples.SHELL], _SHELL),
    "make": Target(partial(_ci, "Makefile", "make lint types"), [samples.MAKE], _SHELL),
    "tool-settings": Target(partial(_ci, "pyproject.toml", "ruff check && mypy"), [samples.TOOL_SETTINGS], _YAML),
    "workflow": Target(partial(_ci, ".github/workflows/ci.yml", ""), [samples.WORKFLOW], _YAML),
    "config": Target(_config, [samples.CONFIG], _YAML),
    "exemplars": Target(_exemplars, [samples.EXEMPLARS], _YAML),
    "attributes": Target(_attributes, [samples.ATTRIBUTES], [*_YAML, b"linguist-"]),
    "command": Target(_command, samples.COMMENTS, _MARKDOWN),
    "markdown": Target(_markdown, samples.MARKDOWN, _MARKDOWN),
    "sarif": Target(_sarif, [samples.SARIF], _words("{0}¦%¦../¦{},"), (InputError,)),
    "events": Target(_events, [samples.EXPORT, samples.BATCH], (), (InputError,)),
    "webhook": Target(_webhook, samples.WEBHOOKS),
}
