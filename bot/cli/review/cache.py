"""Caches the model's answers to reviews in a terminal, so that an unchanged tree is paid for once.

An answer is kept under a digest of the whole request, so it cannot go stale. The review itself always runs, which is
why a new gate, rating or lesson counts at once.
"""

import gzip
import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from bot.atomic import open_atomically
from bot.changes.change import Change
from bot.cli.console import tell, warn
from bot.cli.review.inputs import OpenedInput
from bot.domain.intent import Intent
from bot.domain.redaction import redact_known
from bot.domain.report import Report, TokenCounts
from bot.learning.learned import Learned
from bot.learning.lesson_writing import STAGE as LESSONS
from bot.llm.budget import Meter
from bot.llm.model import REFUSAL, Model, ModelError, Reply, Request, Tier
from bot.review.inputs import ReviewInput
from bot.review.pipeline import review
from bot.review.redaction import holds_secret
from bot.settings import Settings

MAX_ENTRIES = 200
MAX_BYTES = 50_000_000


class _CachedReply(BaseModel, frozen=True):
    stage: str
    reply: Reply

    @property
    def is_usable(self) -> bool:
        """Whether it is worth keeping. Prose and a refusal lead on to a report, but answer nothing about lessons."""
        stop = self.reply.stop_reason
        return stop == "tool_use" or (stop in ("end_turn", REFUSAL) and self.stage != LESSONS)


class _CacheFile(BaseModel):
    """What is kept for one pair of trees."""

    answers: dict[str, _CachedReply] = {}
    earlier_decisions: int | None = None
    """As at the first review, so that a repeat lets the same findings through to test a lesson."""
    intent_lengths: tuple[int, int] | None = None
    """For uncommitted work, how long the title and the description were before it was committed."""


class CachedModel:
    """A Model that gives a kept answer where it has one. That uses no tokens, so a Meter counts no call."""

    def __init__(self, model: Model, settings: Settings, opened: OpenedInput, fresh: bool) -> None:
        self._model = model
        self._settings = settings
        name = _digest(opened.repository, _trees(opened.input.change))
        self._path = settings.data_dir / "answers" / f"{name}.json.gz"
        self._uncommitted = opened.uncommitted
        if fresh:
            with suppress(OSError):  # now, or after a failure the old answers would overrule what the new ones found
                self._path.unlink()
        self._entry = _CacheFile() if fresh else _read(self._path)
        self._new: dict[str, _CachedReply] = {}
        self._reused = 0
        self._may_ask = True

    def name(self, tier: Tier) -> str:
        return self._model.name(tier)

    async def send(self, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        # A finished answer does not depend on how much room it had.
        asked = vars(replace(request, max_tokens=0))
        digest = _digest(self._settings.provider, self._settings.anthropic_base_url, self.name(request.tier), asked)
        if kept := self._entry.answers.get(digest):
            self._reused += 1
            return kept.reply
        if not self._may_ask:
            raise ModelError("No answer was kept.", general=True)
        reply = await self._model.send(request, on_usage)
        self._new[digest] = _CachedReply(stage=request.stage, reply=reply)
        return reply

    async def review(self, review_input: ReviewInput, meter: Meter, progress: Callable[[str], None]) -> Report:
        """Runs a review whose `meter` asks this model, and keeps its answers unless it failed."""
        intent = await self._intent_before_commit(review_input, meter) or review_input.intent
        if intent != review_input.intent:
            tell("This tree was reviewed before it was committed, so the model has not read the newer commit messages.")
        else:
            self._entry.intent_lengths = (len(intent.title), len(intent.description)) if self._uncommitted else None
        if self._entry.earlier_decisions is None:
            self._entry.earlier_decisions = review_input.learned.earlier_decisions
        learned = replace(review_input.learned, earlier_decisions=self._entry.earlier_decisions)
        self._new, self._reused = {}, 0  # what was asked so far is no part of the review
        report = await review(replace(review_input, intent=intent, learned=learned), meter, progress)
        if self._new and not report.failures:
            try:
                self._save(report)
            except OSError as error:
                warn(f"The model's answers were not kept, so a repeat is paid for: {error}. Check KEENEYE_DATA_DIR.")
        return report.but(usage=report.usage.but(reused=self._reused))

    async def _intent_before_commit(self, review_input: ReviewInput, meter: Meter) -> Intent | None:
        """Returns the commit messages from before this tree was committed, if the kept answers to those still hold."""
        if not self._entry.intent_lengths:
            return None
        title, description = self._entry.intent_lengths
        intent = review_input.intent.but(
            title=review_input.intent.title[:title], description=review_input.intent.description[:description]
        )
        if intent == review_input.intent:
            return None
        self._may_ask = False
        trial = await review(replace(review_input, intent=intent, learned=Learned()), meter)
        self._may_ask = True
        return None if trial.failures else intent

    def _save(self, report: Report) -> None:
        """Saves the new answers. If one holds a secret it saves none, since the others may repeat it undetected."""
        said = [answer.reply.content for answer in self._new.values()]
        if holds_secret(said) or redact_known(text := json.dumps(said), self._settings.secrets) != text:
            self._path.unlink(missing_ok=True)
            return
        failed = {check.stage for check in report.verification if check.problem}
        self._entry.answers |= {key: it for key, it in self._new.items() if it.is_usable and it.stage not in failed}
        for folder in (self._settings.data_dir, self._path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomically(self._path) as file:
            file.write(gzip.compress(self._entry.model_dump_json().encode()))
        _prune(self._path.parent)


def _read(path: Path) -> _CacheFile:
    """Reads a cache file. One that is missing or fails its checksum counts as empty."""
    try:
        return _CacheFile.model_validate_json(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, ValueError, zlib.error):
        return _CacheFile()


def _prune(folder: Path) -> None:
    """Deletes the oldest files that are over the limits."""
    files = {}
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another process has just pruned it
            files[path] = path.stat()
    size = 0
    for number, path in enumerate(sorted(files, key=lambda path: -files[path].st_mtime_ns), 1):
        size += files[path].st_size
        if number > MAX_ENTRIES or size > MAX_BYTES:
            path.unlink(missing_ok=True)


def _trees(change: Change) -> list[dict[str, str]]:
    return [{path: entry.blob_id for path, entry in tree.entries.items()} for tree in (change.base, change.head)]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
