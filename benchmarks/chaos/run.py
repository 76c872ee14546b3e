"""One run: the storm, the calm after it, and the count."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from benchmarks.chaos.deployment import Deployment, deployed
from benchmarks.chaos.outages import Lane, Outages
from benchmarks.chaos.payments import EXCUSED, paid_twice
from benchmarks.chaos.people import People
from benchmarks.chaos.plan import Plan
from benchmarks.chaos.tally import incomplete_checks, is_reviewed, running_checks, tally
from benchmarks.chaos.weather import RETRY_AFTER_SECONDS, WRITES, Weather
from tests.support.processes import Process

MAX_LEASES_BETWEEN_OUTAGES = 10
MAX_TRIES_TO_STRIKE = 20


@dataclass(frozen=True)
class Result:
    counts: dict[str, list[str]]
    struck: dict[str, int]
    facts: dict[str, int]
    crashes: list[str]

    @property
    def failures(self) -> list[str]:
        return [
            *(f"{name}: {case}" for name, cases in self.counts.items() if name not in EXCUSED for case in cases),
            *(f"never struck: {name}" for name, times in self.struck.items() if not times),
            *([] if self.facts["votes"] else ["no vote was cast"]),
            *self.crashes,
        ]


def run(plan: Plan, folder: Path, progress: Callable[[str], None] = lambda line: None) -> Result:
    with deployed(plan, folder) as deployment:
        return _Run(deployment, progress).carry_out()


class _Run:
    def __init__(self, deployment: Deployment, progress: Callable[[str], None]) -> None:
        self._deployment, self._plan, self._app = deployment, deployment.plan, deployment.app
        self._progress = progress
        self._struck: Counter[str] = Counter()
        self._people = People(self._app.github, self._plan)
        self._weather = Weather(deployment, self._struck)
        self._outages = Outages(deployment, self._people, self._weather)
        self._all_opened = Event()
        self._began = self._progressed = time.monotonic()
        self._most_reviewed = 0
        self._ended = False

    def carry_out(self) -> Result:
        self._storm()
        self._weather.calm = True
        if self._plan.hurried:
            self._outages.restart_server()
        self._settle()
        names = [*(name for lane, _ in self._outages.lanes() for name in lane), *self._weather.names]
        servers = self._deployment.github_server, self._deployment.model_server
        objections = [*self._app.github.problems, *(crash for server in servers for crash in server.take_crashes())]
        struck = {name: self._struck[name] for name in sorted(names, key=str.lower)}
        repeats = paid_twice(self._people.stories, self._weather.answers, self._outages.interruptions)
        return Result(self._tally() | repeats, struck, self._facts(), self._deployment.crashes + objections)

    def _storm(self) -> None:
        with ThreadPoolExecutor() as pool:
            lanes = [pool.submit(self._strike, *lane) for lane in self._outages.lanes()]
            try:
                while not all(lane.done() for lane in lanes) and not any(it.done() and it.exception() for it in lanes):
                    self._live_a_moment()
            finally:
                self._ended = True
                self._all_opened.set()
            for lane in lanes:
                lane.result()

    def _live_a_moment(self) -> None:
        opened, reviewed, wanted = len(self._people.stories), self._reviewed(), self._plan.pulls
        if reviewed > self._most_reviewed:
            self._most_reviewed, self._progressed = reviewed, time.monotonic()
        all_met = self._people.votes and all(self._struck[name] for name in self._weather.names)
        if (opened >= wanted and all_met) or time.monotonic() - self._progressed > self._plan.patience:
            self._all_opened.set()
        elif opened - reviewed < (self._plan.most_waiting if opened < wanted else wanted):
            self._people.open_pull()
        self._people.carry_on()
        self._progress(f"{opened} opened, {reviewed} reviewed")
        time.sleep(self._plan.between_pulls)

    def _strike(self, lane: Lane, processes: Callable[[], list[Process]]) -> None:
        """Goes round the lane until all pull requests are open, and then tries those that have yet to strike."""
        chance, tries = random.Random(f"{self._plan.seed} {list(lane)}"), 0
        while tries < MAX_TRIES_TO_STRIKE and not (self._all_opened.is_set() and all(map(self._struck.get, lane))):
            tries += self._all_opened.is_set()
            for name in chance.sample(list(lane), len(lane)):
                self._wait_for_reviews(self._plan.pulls / self._plan.outages_a_lane * chance.uniform(0.3, 1.2))
                if not (self._ended or (self._all_opened.is_set() and self._struck[name])):
                    self._deployment.revive(processes())
                    self._struck[name] += lane[name]()

    def _wait_for_reviews(self, count: float) -> None:
        goal, deadline = self._most_reviewed + count, time.monotonic() + MAX_LEASES_BETWEEN_OUTAGES * self._plan.lease
        while self._most_reviewed < goal and time.monotonic() < deadline and not self._all_opened.wait(0.2):
            pass

    def _settle(self) -> None:
        """Waits until nothing is owed, or until what is owed has stopped shrinking. Then waits for late repeats."""
        least, since = float("inf"), time.monotonic()
        while (owed := self._owed()) and time.monotonic() - since < self._plan.patience:
            if owed < least:
                least, since = owed, time.monotonic()
            self._deployment.revive(self._app.processes)
            self._progress(f"the faults have ended; {int(owed) or 'no'} reviews are owed")
            time.sleep(self._plan.poll / 2)
        time.sleep(self._plan.lease)

    def _owed(self) -> float:
        """The votes count as a fraction, since the export is too slow to repeat while reviews are owed."""
        reviews = sum(not is_reviewed(story) or bool(running_checks(story)) for story in self._people.stories)
        return reviews or len(self._tally()["lost votes"]) / (len(self._people.votes) + 1)

    def _tally(self) -> dict[str, list[str]]:
        lines = self._app.keeneye("events", "export", exits=0, fresh=not self._plan.hurried).stdout.splitlines()
        feedback = [event["payload"] for event in map(json.loads, lines) if event["type"] == "feedback_received"]
        return tally(self._people.stories, self._people.votes, feedback)

    def _facts(self) -> dict[str, int]:
        pulls, github = [story.pull for story in self._people.stories], self._app.github
        writes = [(call.token.installation.id, call.arrived) for call in github.calls_to(WRITES) if call.token]
        return {
            "pull requests": len(pulls),
            "later pushes": sum(len(pull.heads) - 1 for pull in pulls),
            "votes": len(self._people.votes),
            "deliveries that failed": sum(not 200 <= (it.status or 0) < 300 for it in github.webhooks.attempts),
            "checks that were incomplete for a while": sum(map(len, map(incomplete_checks, self._people.stories))),
            "model calls paid": sum(bool(request.usage) for request in self._app.model.requests),
            "writes in the last second of a rate limit": sum(
                writer == limited and RETRY_AFTER_SECONDS - 1 < at - since < RETRY_AFTER_SECONDS
                for limited, since in self._weather.rate_limits
                for writer, at in writes
            ),
            "seconds": round(time.monotonic() - self._began),
        }

    def _reviewed(self) -> int:
        return sum(map(is_reviewed, self._people.stories))
