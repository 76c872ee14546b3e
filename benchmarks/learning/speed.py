"""How long learning adds to a review of 20 findings, for a team with 2,000 rated cases.

python benchmarks/learning/speed.py

Exits 1 if that takes more than 100 ms of processor time.
"""

import random
import sys
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from findings import SETS, wordings

from bot.domain.events import Vote
from bot.learning.cases import Ballot, Case
from bot.learning.examples import Candidate
from bot.learning.learned import Learned

LONGEST_MS = 100
_RULES = 10  # then every case is recent enough to count, and the review touches every rule


def main() -> int:
    source = random.Random(0)
    texts = [each for name in SETS for each in wordings(name)]

    def candidate(number: int) -> Candidate:
        explanation = " ".join(each.explanation for each in source.sample(texts, 4))
        return Candidate(f"rule-{number % _RULES}", 0.8, "minor", source.choice(texts).message, ".py", explanation)

    cases = [rated(number, candidate(number), source.choice([Vote.USEFUL, Vote.NOISE])) for number in range(2_000)]
    times = [review(cases, [candidate(number) for number in range(20)]) for _ in range(9)]
    print(f"first {times[0]:.0f} ms, median {median(times):.0f} ms")
    return int(median(times) > LONGEST_MS)


def rated(number: int, finding: Candidate, verdict: Vote) -> Case:
    at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    about = {"team_id": "acme/shop", "result_id": str(number), "finding_index": 0}
    return Case(
        **about, **finding._asdict(), found_at=at, updated_at=at, votes=[Ballot(actor="", verdict=verdict, at=at)]
    )


def review(cases: list[Case], findings: list[Candidate]) -> float:
    start = time.process_time()
    lessons = Learned.of({}, cases)
    lessons.judge(findings)
    for finding in findings:
        lessons.resembles_noise(finding)
        lessons.examples(finding)
    return (time.process_time() - start) * 1000


if __name__ == "__main__":
    sys.exit(main())
