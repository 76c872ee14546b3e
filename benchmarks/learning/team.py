"""A simulated team, whose votes go through the real code that writes and applies lessons."""

import random
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from statistics import NormalDist
from typing import NamedTuple

from kinds import Kind, Wording

from bot.domain.events import Event, EventType, finding_events
from bot.domain.finding import Finding, Severity
from bot.domain.gates import Gates
from bot.learning.learned import Learned
from bot.learning.lesson_writing import write_lessons
from bot.learning.lessons import Lesson
from bot.learning.votes import Case, apply_event
from bot.llm.budget import Meter
from bot.review.stages.learning import LET_THROUGH_EVERY, CommittedPolicy, LearnedObjection, learned_objections

DISLIKED = 4
NOISE = 0.4
WRONG = 0.1
WITH_REASON = 0.3
AUC = 0.63
FINDINGS_A_REVIEW = 5
RATED = 0.3
FINDINGS_A_REQUEST = 60
"""Many reviews' findings share a request, to keep a run short."""
FOLDERS = ("app/accounts/", "app/billing/", "app/orders/", "lib/", "services/search/")
_FILE_NAMES = ("client", "export", "handlers", "records", "sync", "views")
_LANGUAGES = {".go": r"\bfunc\b|:=", ".rs": r"\bfn\b|::", ".ts": r"\b(const|function)\b|=>|;$", ".py": ""}
_GAP = 2**0.5 * NormalDist().inv_cdf(AUC)  # between two unit normals with that AUC
_START = datetime(2026, 1, 1, tzinfo=UTC)


class Sample(NamedTuple):
    kind: Kind
    finding: Finding
    noise: bool


class Team:
    def __init__(self, kinds: Sequence[Kind], seed: int, meter: Meter) -> None:
        self._kinds, self._meter, self._random = kinds, meter, random.Random(seed)
        nits = self._shuffled([kind for kind in kinds if kind.nit])
        in_one_folder = [kind for kind in nits if kind.folder][:1]
        self.disliked = [*in_one_folder, *(kind for kind in nits if not kind.folder)][:DISLIKED]
        self._rest: dict[Kind, list[Wording]] = {}
        self._waiting: dict[Kind, list[Wording]] = {}
        self.unseen = self._shuffled([sample for kind in kinds for sample in self._reserve(kind)])
        """Results are measured on these, whose wordings never get a vote."""
        self.cases: list[Case] = []
        self._lessons: Sequence[Lesson] | None = None
        self._decisions = self._random.randrange(LET_THROUGH_EVERY)  # so that a short run lets its share through

    @property
    def learned(self) -> Learned:
        return Learned.of(
            {},
            self.cases,
            earlier_decisions=self._decisions,
            lessons=self._lessons or (),
            lessons_written=self._lessons is not None,
        )

    async def work_until(self, votes: int) -> None:
        """Only what is posted gets a vote, and one vote in ten is wrong."""
        while len(self.cases) < votes:
            samples = [self.draw() for _ in range(FINDINGS_A_REQUEST)]
            for sample, decision in zip(samples, await self.review(samples), strict=True):
                if len(self.cases) < votes and (decision is None or decision.let_through):
                    self.vote(sample, decision, down=sample.noise != (self._random.random() < WRONG))

    async def learn(self) -> None:
        written = await write_lessons(self.cases, self._lessons or (), (), self._meter)
        self._lessons = self._lessons if written is None else written

    async def review(self, samples: Sequence[Sample]) -> list[LearnedObjection | None]:
        decisions = await learned_objections(
            [each.finding for each in samples], self.learned, CommittedPolicy(), Gates(), self._meter
        )
        self._decisions += sum(decision is not None for decision in decisions)
        return decisions

    def vote(self, sample: Sample, decision: LearnedObjection | None, down: bool) -> None:
        pull = 1 + int(len(self.cases) / (FINDINGS_A_REVIEW * RATED))
        lesson = decision.lesson.id if decision and decision.lesson else None
        [found] = finding_events("acme/shop", f"review-{len(self.cases)}", [sample.finding.but(lesson=lesson)])
        said = {"verdict": "noise" if down else "useful", "actor": "maintainer", "pull": pull}
        if down and sample.noise and sample.kind.reasons and self._random.random() < WITH_REASON:
            said["reason"] = self._random.choice(sample.kind.reasons)
        about = {name: found.payload[name] for name in ("result_id", "finding_index", "rule_id")}
        at = _START + timedelta(hours=4 * len(self.cases))
        voted = Event(type=EventType.FEEDBACK_RECEIVED, team_id=found.team_id, timestamp=at, payload=about | said)
        self.cases.append(apply_event(apply_event(None, found.model_copy(update={"timestamp": at})), voted))

    def draw(self) -> Sample:
        """A wording comes back only when its kind has run out of others."""
        noise = self._random.random() < NOISE
        liked = [kind for kind in self._kinds if kind not in self.disliked or kind.folder]
        kind = self._random.choice(self.disliked if noise else liked)
        self._waiting[kind] = self._waiting.get(kind) or self._shuffled(self._rest[kind])
        return self._sample(kind, self._waiting[kind].pop(), noise)

    def is_close_call(self, sample: Sample) -> bool:
        """Whether it is useful, yet near a disliked kind, or of one but outside its folder."""
        return not sample.noise and any(kind.name in (sample.kind.name, sample.kind.near) for kind in self.disliked)

    def _reserve(self, kind: Kind) -> list[Sample]:
        disliked, close = kind in self.disliked, any(kind.near == each.name for each in self.disliked)
        wordings, number = self._shuffled(kind.wordings), 3 if disliked else 2 if close or kind.nit else 1
        self._rest[kind] = wordings[number:]
        sides = (True, False) if disliked and kind.folder else (disliked,)
        return [self._sample(kind, wording, noise) for wording in wordings[:number] for noise in sides]

    def _sample(self, kind: Kind, wording: Wording, noise: bool) -> Sample:
        """All are minor, so that severity gives nothing away. Any kind may occur in another's folder."""
        folders = sorted({*FOLDERS, *(each.folder for each in self._kinds)} - {"", kind.folder})
        folder = kind.folder if noise and kind.folder else self._random.choice(folders)
        ending = next(ending for ending, signs in _LANGUAGES.items() if re.search(signs, wording.code))
        score = self._random.gauss(-_GAP / 2 if noise else _GAP / 2)
        finding = Finding(
            severity=Severity.MINOR,
            confidence=round(min(0.99, max(0.5, 0.75 + 0.1 * score)), 2),
            category=kind.category,
            file=f"{folder}{self._random.choice(_FILE_NAMES)}{ending}",
            line=1,
            title=wording.title,
            message=wording.explanation,
            quote=wording.code,
        )
        return Sample(kind, finding, noise)

    def _shuffled(self, items: Sequence) -> list:
        return self._random.sample(items, len(items))
