"""Random lives of a pull request. `TEST_LIVES=200 pytest tests/app/test_random_lives.py` plays more of them.

The model reports the planted bug the first time that a pull request shows it, and never again. Its rechecks are true.
"""

import os
import random

import pytest

from tests.support.deployment import next_second, open_twin
from tests.support.model import finding, report, stance, verdict
from tests.support.sample import BEFORE, BUGGY, CALLER, CALLER_FILE, CONFIG, FILE, FIXED, GUARD, GUARDED_CALLER

STEPS = 12
FIRST_SEED = 1  # its life has most of the acts, and most of them while the bug is there
PATHS = (FILE, "billing/statement.py")
BUG, REPAIR = finding()["quote"], "return due // max(months, 1)"
PASSING = ("success", "neutral", "skipped")


class Oracle:
    def __init__(self, repo):
        self.repo, self.told = repo, set()

    def path_of(self, code, pull):
        return next((path for path in (*PATHS, CALLER_FILE) if code.encode() in self._text(pull, path)), None)

    def has_bug(self, pull):
        return bool(self.path_of(BUG, pull)) and not self.path_of(GUARD, pull)

    def find(self, request):
        pull = self._subject(request)
        if pull in self.told or BUG not in request.prompt or not self.has_bug(pull):
            return report()
        self.told.add(pull)
        return report(finding(file=self.path_of(BUG, pull)))

    def recheck(self, request):
        pull = self._subject(request)
        for decision, quote in (("reject", GUARD), ("reject", REPAIR), ("confirm", BUG)):
            if path := self.path_of(quote, pull):
                return verdict(decision, quote=quote, quoteFile=path)
        return verdict("reject")

    def _subject(self, request):
        [pull] = [pull for pull in self.repo.pulls if pull.title in request.text]
        return pull

    def _text(self, pull, path):
        return b"\n".join(self.repo.git.lines(pull.head_sha, path))


class Life:
    """What people do to one pull request, while its webhooks arrive late, twice and in any order."""

    def __init__(self, seed, bot, repo, oracle):
        self.random, self.bot, self.repo, self.oracle = random.Random(seed), bot, repo, oracle
        self.versions = [{"path": FILE, "code": self.random.choice([BUGGY, BUGGY, FIXED]), "caller": CALLER}]
        self.pull = repo.open_pull(self.files(), title="The original")
        self.late, self.backups, self.story = [], [None], []
        self.objections, self.overridden, self.may_be_paused = set(), set(), False

    async def play(self):
        edits = [self.push, self.push, self.push, self.revert, self.conflict, self.rename, self.change_base]
        others = [self.twin, self.pause, self.draft, self.vote, self.command, self.override, self.reopen, self.restore]
        others += [self.resolve, self.argue]
        for _ in range(STEPS):
            for act in self.random.choices([*edits, *others], k=self.random.randint(1, 3)):
                self.story.append(act.__name__)
                await act()
                if self.random.random() < 0.4:
                    await self.deliver(share=0.5)
            await self.judge()
        for twin in self.twins:
            twin.close()
        self.pull.mark_ready()
        self.pull.comment("/keeneye resume")
        self.may_be_paused = False
        await self.judge()
        self.pull.push(self.files(code=FIXED))
        await self.judge()

    async def deliver(self, share=1):
        self.late += self.bot.withhold()
        self.random.shuffle(self.late)
        count = round(len(self.late) * share)
        now, self.late = self.late[:count], self.late[count:]
        self.late += [sent for sent in now if share < 1 and self.random.random() < 0.3]
        await self.bot.deliver(now)

    async def judge(self):
        await self.deliver()
        pull, has_bug = self.pull, self.oracle.has_bug(self.pull)
        self.story.append(f"[{'bug' if has_bug else 'no bug'}: {pull.check.conclusion}, {pull.check.title}]")
        story = " ".join(self.story)
        held_back = self.may_be_paused or pull.draft or any(twin.head_sha == pull.head_sha for twin in self.twins)
        if has_bug and not (self.objections or pull.head_sha in self.overridden):
            assert pull.check.conclusion in ("failure", "action_required"), story
        if not has_bug and not held_back:
            assert pull.check.conclusion in PASSING, story
        assert not self.repo.github.running_checks, story
        for each in self.repo.pulls:
            said = [reply.body for reply in each.replies]
            assert (len(each.reviews) <= 1, len(said)) == (True, len(set(said))), story

    @property
    def twins(self):
        return [pull for pull in self.repo.pulls if pull is not self.pull and pull.state == "open"]

    def files(self, **changes):
        self.versions.append(version := self.versions[-1] | changes)
        return dict.fromkeys(PATHS) | {version["path"]: version["code"], CALLER_FILE: version["caller"]}

    def some_code(self):
        return "\n" * self.random.randrange(3) + self.random.choice([BUGGY, BUGGY, FIXED, BEFORE])

    async def push(self):
        """The caller's guard waits for the report, since its removal would not show the model the bug."""
        if self.pull in self.oracle.told and self.random.random() < 0.4:
            self.pull.push(self.files(caller=CALLER if self.versions[-1]["caller"] != CALLER else GUARDED_CALLER))
        else:
            self.pull.push(self.files(code=self.some_code()))

    async def revert(self):
        self.pull.push(self.files(**self.random.choice(self.versions)))

    async def conflict(self):
        self.repo.commit({FILE: f"{BEFORE}\n\nLIMIT = {len(self.story)}\n"}, self.pull.base)
        self.pull.force_push(self.files(code=self.some_code()))

    async def rename(self):
        self.pull.push(self.files(path=PATHS[self.versions[-1]["path"] == FILE]))

    async def change_base(self):
        """Once the bug is reported, the new base may hold it, which takes it out of the diff."""
        holds_it = self.pull in self.oracle.told and self.random.random() < 0.5
        start, branch = self.pull.head_sha if holds_it else self.repo.git.tip("main"), f"release-{len(self.story)}"
        self.repo.git.commit_to(f"refs/heads/{branch}", start, {"NEWS.md": branch})
        self.pull.change_base(branch)

    async def twin(self):
        if self.twins:
            self.twins[0].close()
        else:
            open_twin(self.pull, title=f"Twin {len(self.story)}.", draft=self.random.random() < 0.3)

    async def pause(self):
        await self.deliver()  # these two are ordered by their arrival
        self.may_be_paused = not self.may_be_paused
        self.pull.comment("/keeneye pause" if self.may_be_paused else "/keeneye resume")
        await self.deliver()

    async def draft(self):
        (self.pull.mark_ready if self.pull.draft else self.pull.convert_to_draft)()

    async def vote(self):
        by = self.random.choice(["maria", "devi", "guest"])
        for thread in self.pull.threads:
            await next_second()
            if (by, "-1") in thread.reactions:
                thread.unreact("👎", by=by)
                self.objections -= {f"{by}'s thumb"}
            else:
                thread.react("👎", by=by)
                self.objections |= {"maria's thumb"} if by == "maria" else set()

    async def command(self):
        text = self.random.choice(["wrong", "dismiss", "reopen", "reopen", "review", "review full"])
        by = self.random.choice(["maria", "maria", "guest"])
        self.story.append(f"({by}: {text})")
        for thread in self.pull.threads:
            await next_second()
            thread.reply(f"/keeneye {text}", by=by)
            if by == "maria" and not text.startswith("review"):
                self.objections = set() if text == "reopen" else self.objections | {text}

    async def resolve(self):
        by = self.random.choice(["maria", "devi", "guest"])
        for thread in self.pull.threads:
            (thread.unresolve if thread.resolved else thread.resolve)(by=by)
            self.objections -= {"resolved"}
            self.objections |= {"resolved"} if thread.resolved_by == "maria" else set()

    async def argue(self):
        """The model gives way at once, and has no quote to show for it."""
        for thread in self.pull.threads:
            thread.reply("That cannot happen.", by="maria")

    async def override(self):
        await self.deliver()
        self.pull.comment("/keeneye override it is urgent")
        self.overridden.add(self.pull.head_sha)
        await self.deliver()

    async def reopen(self):
        self.pull.close()
        if self.random.random() < 0.5:
            await self.deliver()
        self.pull.reopen()

    async def restore(self):
        await self.deliver()
        self.backups.append((await self.bot.back_up(), self.may_be_paused))
        chosen = self.random.choice(self.backups)
        self.story.append(f"({self.backups.index(chosen)} of {len(self.backups) - 1})")
        backup, was_paused = chosen or (None, False)
        await self.bot.start_from(backup)
        self.may_be_paused |= was_paused
        for pull in self.repo.pulls:  # each one's next event
            pull.announce("reopened" if pull.state == "open" else "closed")


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TEST_LIVES", "1"))))
async def test_the_check_passes_only_once_the_bug_is_gone_or_overruled(bot, repo, model, seed):
    repo.commit({CONFIG: "fail_on: major"})
    oracle = Oracle(repo)
    model.always("find", oracle.find)
    model.always("recheck", oracle.recheck)
    model.always("listen", stance("disagrees"))
    model.always("reply", verdict("reject"))
    await Life(seed, bot, repo, oracle).play()
