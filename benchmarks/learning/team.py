"""A simulated team, reviewed and learned from by the real code."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import NormalDist

from findings import Wording

from bot.domain.events import Event, EventType
from bot.learning.cases import Case, apply
from bot.learning.embeddings import Embedder
from bot.learning.examples import Candidate
from bot.learning.learned import Learned
from bot.learning.profiles import profiles

AUC = 0.63
NOISE = 0.4
RATED = 0.3
WRONG = 0.1
FINDINGS_A_REVIEW = 5
REVIEWS_A_DAY = 4
RESERVED = {True: 3, False: 1}
"""How many wordings of each nit, and of each bug, the team never sees. Results are measured on those."""
_DRAWS = 3
_GAP = 2**0.5 * NormalDist().inv_cdf(AUC)  # between two unit normals with that AUC


@dataclass(frozen=True)
class Scenario:
    disliked: int = 4
    repeats: bool = False
    """Whether a wording may come back word for word, the measured ones included."""
    embedder: Embedder | None = None


class Team:
    def __init__(self, wordings: list[Wording], seed: int, scenario: Scenario) -> None:
        self._random, self._measuring = random.Random(seed), random.Random(f"measuring {seed}")
        kinds = sorted({(each.kind, each.nit) for each in wordings})
        self.disliked = self._random.sample([kind for kind, nit in kinds if nit], scenario.disliked)
        self.reserved = [
            wording
            for kind, nit in kinds
            for wording in self._random.sample([each for each in wordings if each.kind == kind], RESERVED[nit])
        ]
        self._repeats, self._embedder = scenario.repeats, scenario.embedder
        self._pool = [each for each in wordings if scenario.repeats or each not in self.reserved]
        self._rated: set[Wording] = set()
        self._reviews = self._decisions = 0
        self.cases: list[Case] = []
        self.learned = Learned()

    def work_until(self, votes: int) -> None:
        while len(self.cases) < votes:
            self._review(votes)

    def fates(self, wordings: list[Wording]) -> Counter[str]:
        """What today's lessons do with these findings. It teaches nothing."""
        candidates = [self._candidate(each, self._measuring) for each in wordings * _DRAWS]
        self._measuring.shuffle(candidates)
        lessons = replace(self.learned, earlier_decisions=self._measuring.randrange(10))
        fates = Counter(all=len(candidates))
        for candidate, decision in zip(candidates, lessons.judge(candidates), strict=True):
            if decision and not decision.let_through:
                by_threshold = candidate.confidence < lessons.thresholds.get(candidate.rule_id, 0)
                fates["both" if decision.resembles and by_threshold else "threshold" if by_threshold else "alike"] += 1
            else:
                fates["posted"] += 1
                fates["second opinion"] += not decision and lessons.resembles_noise(candidate)
        return fates

    def _review(self, most_votes: int) -> None:
        self._reviews += 1
        wordings = [self._draw() for _ in range(FINDINGS_A_REVIEW)]
        candidates = [self._candidate(each, self._random) for each in wordings]
        decisions = self.learned.judge(candidates)
        self._decisions += sum(decision is not None for decision in decisions)
        for index, (wording, candidate, decision) in enumerate(zip(wordings, candidates, decisions, strict=True)):
            posted = decision is None or decision.let_through
            if posted and self._random.random() < RATED and len(self.cases) < most_votes:
                self._vote(index, wording, candidate)
        thresholds = {profile.rule_id: profile.suppress_below for profile in profiles(self.cases)}
        lessons = Learned.of(thresholds, self.cases, earlier_decisions=self._decisions)
        self.learned = replace(lessons, embedder=self._embedder)

    def _draw(self) -> Wording:
        """A wording that was rated comes back only when its kind has run out of others."""
        noise = self._random.random() < NOISE
        kind = self._random.choice([each for each in self._pool if (each.kind in self.disliked) == noise]).kind
        of_kind = [each for each in self._pool if each.kind == kind]
        return self._random.choice([each for each in of_kind if self._repeats or each not in self._rated] or of_kind)

    def _candidate(self, wording: Wording, source: random.Random) -> Candidate:
        """All are minor, so that severity gives nothing away."""
        score = source.gauss(-_GAP / 2 if wording.kind in self.disliked else _GAP / 2)
        confidence = round(min(0.99, max(0.5, 0.75 + 0.1 * score)), 2)
        return Candidate(
            wording.rule_id, confidence, "minor", wording.message, ".py", wording.explanation, wording.code_snippet
        )

    def _vote(self, index: int, wording: Wording, candidate: Candidate) -> None:
        self._rated.add(wording)
        down = (wording.kind in self.disliked) != (self._random.random() < WRONG)
        now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=self._reviews / REVIEWS_A_DAY)
        about = {"result_id": str(self._reviews), "finding_index": index, "rule_id": wording.rule_id}
        case = None
        for kind, payload in (
            (EventType.FINDING_CREATED, candidate._asdict() | {"start_line": 1, "end_line": 1}),
            (EventType.FEEDBACK_RECEIVED, {"verdict": "noise" if down else "useful", "actor": "maintainer"}),
        ):
            case = apply(case, Event(type=kind, team_id="acme/shop", timestamp=now, payload=about | payload))
        self.cases.append(case)
