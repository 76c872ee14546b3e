"""Random lives of a pull request. `TEST_LIVES=200 pytest tests/app/test_random_lives.py` plays more of them."""

import os
import random
import re
import time

import pytest

from tests.support.model import verdict
from tests.support.sample import CONFIG, bugs

STEPS = 16
FILES, FINDINGS = bugs(5)
COMMANDS = ["review", "review full", "pause", "resume", "override it is urgent", "help"]


class Life:
    """What people do to one pull request, while its webhooks arrive late, twice and in any order."""

    def __init__(self, seed, repo):
        self.random, self.repo, self.webhooks = random.Random(seed), repo, repo.github.webhooks
        self.files = dict([next(iter(FILES.items()))])
        self.pull = repo.open_pull(self.files)
        self.late = []

    def play(self):
        acts = [self.push, self.push, self.force_push, self.command, self.overrule, self.react, self.reopen]
        for _ in range(STEPS):
            with self.webhooks.held() as caused:
                self.random.choice(acts)()
            self.late += caused
            self.deliver(self.random.randint(0, len(self.late)))
            if self.random.random() < 0.3:
                self.random.choice(self.webhooks.deliveries).send()
            time.sleep(self.random.choice([0, 0.05, 0.4]))  # so that acts meet reviews in every phase
        self.deliver(len(self.late))

    def deliver(self, count):
        self.random.shuffle(self.late)
        for _ in range(count):
            assert self.late.pop().send() == 202

    def push(self):
        self.pull.push(self.edit() if self.random.random() < 0.8 else {})

    def force_push(self):
        self.repo.commit({"NEWS.md": f"{self.random.random()}\n"})
        if self.random.random() < 0.5:
            self.edit()
        self.pull.force_push(self.files)

    def edit(self):
        """Brings in a bug, moves it, touches its line or fixes it."""
        path = self.random.choice(list(FILES))
        code = FILES[path].replace("/", "*") if self.random.random() < 0.3 else FILES[path]
        self.files[path] = "\n" * self.random.randrange(9) + f"{code.rstrip()}  # {self.random.randrange(99)}\n"
        return {path: self.files[path]}

    def command(self):
        self.pull.comment(f"/keeneye {self.random.choice(COMMANDS)}", by=self.random.choice(["maria", "devi", "guest"]))

    def overrule(self):
        verb, thread = self.random.choice(["wrong", "dismiss"]), self.some_thread()
        if thread:
            thread.reply(f"/keeneye {verb}")

    def react(self):
        if thread := self.some_thread():
            (thread.unreact if ("devi", "-1") in thread.reactions else thread.react)("👎", by="devi")

    def reopen(self):
        self.pull.close()
        self.pull.reopen()

    def some_thread(self):
        threads, luck = self.pull.threads, self.random.random()
        return threads[int(luck * len(threads))] if threads else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_LIVES", "3"))))
def test_every_life_ends_with_a_current_check_and_no_finding_posted_twice(app, repo, model, seed):
    repo.commit({CONFIG: "fail_on: major"})
    model.findings = FINDINGS
    model.always("recheck", verdict("reject"))  # without a quote, this closes only those whose code is gone
    life = Life(seed, repo)
    life.play()
    pull = life.pull
    pull.comment("/keeneye resume")
    pull.comment("/keeneye the end")  # commands keep their order, so this is answered last
    app.until(lambda: any("the end" in reply.body for reply in pull.replies), "the last command")
    app.wait_for_check(pull)
    app.wait_until_quiet()

    assert app.github.running_checks == []
    assert pull.check.conclusion in ("success", "failure")
    posted = re.findall(r"Rate \d+ divides by zero", "".join(said.body for said in [*pull.reviews, *pull.threads]))
    assert len(posted) == len(set(posted))

    present = {path for path, code in life.files.items() if "/" in code}
    dismissed = {t.path for t in pull.threads if ("devi", "-1") in t.reactions or t.replies}
    listed = set(re.findall(r"rates/rate_\d+\.py", pull.check.summary.partition("### Open")[2].partition("###")[0]))
    assert present - dismissed <= listed
    assert not listed & dismissed
    assert (pull.check.conclusion == "failure") == bool(listed and "opened the gate" not in pull.check.summary)
