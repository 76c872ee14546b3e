"""Random lives of two pull requests on the state machine alone, beside an oracle that knows the truth.

There is one planted bug, which a guard in another file can lessen or prevent. The model reports it the first time that
it is shown it and never again, and rules truthfully on a recheck, unless it is down. In a thread it gives way to
whoever disagrees, but finds a quote only if there is one.
"""

import random
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from bot.domain.events import Vote
from bot.domain.finding import Finding, Proof, Severity
from bot.domain.report import Coverage, Report
from bot.lifecycle.conclusion import GateOverride, PullStatus, SameHeadPull, SkipReason, conclude_commit
from bot.lifecycle.decisions import (
    Commanded,
    MaintainerVote,
    Reacted,
    Replied,
    Stance,
    Statement,
    ThreadResolution,
    ThreadResolver,
    decide,
    dismissal_of,
    reinstated,
)
from bot.lifecycle.posting import plan_publishing
from bot.lifecycle.states import (
    Cleared,
    CodeChanged,
    Conceded,
    Found,
    FoundLowered,
    PushKind,
    Rejected,
    Shown,
    apply,
    concede,
    is_due,
    track,
)
from bot.lifecycle.tracking import TrackedFinding, record_of

GATE, AUTHOR, OUTSIDER = Severity.MAJOR, "author", "guest"
BUG = Finding(
    id="bug", severity=GATE, confidence=0.9, category="logic-error", file="a.py", line=1, title="", message="", quote=""
)
REVIEWED = Report(verdict="pass", fail_on=GATE, coverage=Coverage(reviewed=("a.py",)))
FAILED = REVIEWED.but(failures=("The model is down.",))


@dataclass(frozen=True)
class Commit:
    id: int = 0
    path: str = "a.py"
    buggy: bool = False
    guard: str = "none"  # or "partial", which makes the bug minor, or "full"

    @property
    def is_broken(self):
        return self.buggy and self.guard == "none"

    def digest(self, address):
        return self.guard if address == "guard.py" else str(self.buggy) if address == self.path else ""


@dataclass(frozen=True)
class Round:
    head: Commit
    base: str
    report: Report
    skipped: SkipReason | None


@dataclass(frozen=True)
class Reply:
    stance: Stance | None
    at: datetime


@dataclass(frozen=True)
class Stored:
    """What the database holds of a pull request."""

    tracked: object = None
    opinions: dict = field(default_factory=dict)
    resolution: ThreadResolution = field(default_factory=ThreadResolution)
    overrides: dict = field(default_factory=dict)
    round: Round | None = None
    reviewed: Commit | None = None


@dataclass
class Pull:
    number: int
    head: Commit
    base: str = "main"
    is_open: bool = True
    skip: SkipReason | None = None
    stored: Stored = field(default_factory=Stored)
    comment: object = None
    thumbs: dict = field(default_factory=dict)
    resolved: tuple[str, datetime] | None = None
    # What the oracle knows
    reported: bool = False
    serious_since: datetime | None = None
    open_since: datetime | None = None
    restored_at: datetime | None = None
    polled: set = field(default_factory=set)
    history: list = field(default_factory=list)
    overridden: list = field(default_factory=list)

    @property
    def shows_bug(self):
        """The branch `stack` has the bug's file already, so it is not in the diff."""
        return self.head.buggy and self.base != "stack"

    def thread(self):
        opinions, resolution = self.stored.opinions, self.stored.resolution
        tracked = reinstated(self.stored.tracked, opinions)
        dismissal = dismissal_of(tracked, opinions, resolution, AUTHOR, REVIEWED.gates)
        posted = {"url": "url", "comment_id": 1, "shown": self.comment.heading} if self.comment else {}
        return TrackedFinding(1, tracked, "", opinions, dismissal, resolution=resolution, **posted)

    def standing(self):
        run = self.stored.round
        threads = [self.thread()] if self.stored.tracked else []
        return PullStatus(run.report, threads, run.base, run.skipped, self.stored.overrides.get(run.head))

    def store(self, **changes):
        self.stored = replace(self.stored, **changes)


class Life:
    def __init__(self, seed):
        self.dice, self.clock = random.Random(seed), datetime(2026, 1, 1, tzinfo=UTC)
        self.commits = [Commit(buggy=self.dice.random() < 0.7, guard=self.dice.choice(["none", "partial", "full"]))]
        self.pulls = [Pull(1, self.commits[0]), Pull(2, self.commits[0], is_open=False)]
        self.checks, self.backup, self.model_is_up = {}, None, True
        self.events = [(self.review, self.pulls[0])]
        self.story, self.verdicts = [], []

    def play(self, steps):
        acts = [self.push] * 4 + [self.revert, self.retarget, self.twin, self.pause, self.outage]
        acts += [self.command, self.react, self.override, self.back_up, self.restore]
        acts += [self.reply, self.reply, self.resolve, self.resolve]
        # Each life has its favourites, which makes long runs of a few acts likely.
        acts += self.dice.sample(acts, 4) * 8
        self.settle()
        for _ in range(steps):
            act, pull = self.dice.choice(acts), self.dice.choice([p for p in self.pulls if p.is_open] or self.pulls)
            self.story.append((act.__name__, pull.number, act(pull)))
            if self.dice.random() < 0.6:
                self.settle()
        self.settle()

    def settle(self):
        """Delivers every event that is on its way, in any order, and then asks the oracle."""
        while self.events:
            job, *arguments = self.events.pop(self.dice.randrange(len(self.events)))
            job(*arguments)
        self.story.append("settled")
        for head in {pull.head for pull in self.pulls if pull.is_open}:
            sharing = [pull for pull in self.pulls if pull.is_open and pull.head == head]
            if any(map(must_block, sharing)):
                assert not self.checks[head].passes, self.story
                self.verdicts.append("blocked")
            elif all(map(must_pass, sharing)):
                assert self.checks[head].passes, self.story
                self.verdicts.append("passed" if any(pull.reported for pull in sharing) else "clean")
            self.verdicts += [it.dismissal.how if it.dismissal else it.status for it in sharing[0].standing().findings]

    def now(self):
        self.clock += timedelta(seconds=1)
        return self.clock

    # What people do

    def push(self, pull):
        """A fix, a conflict, a rebase and a rename are all a new head."""
        edits = [{"buggy": not pull.head.buggy}, {"path": self.dice.choice(["a.py", "b.py", "c.py"])}, {}]
        edit = self.dice.choice([*edits, {"guard": self.dice.choice(["none", "partial", "full"])}])
        self.commits.append(replace(pull.head, id=len(self.commits), **edit))
        return self.move(pull, self.commits[-1])

    def revert(self, pull):
        return self.move(pull, self.dice.choice(self.commits))

    def move(self, pull, head):
        for each in [p for p in self.pulls if p.head == pull.head] if self.dice.random() < 0.5 else [pull]:
            each.head = head
            self.events.append((self.review, each))
        return head

    def retarget(self, pull):
        pull.base = self.dice.choice(["main", "release", "stack"])
        self.events.append((self.review, pull))
        return pull.base

    def twin(self, _):
        first, second = self.pulls
        second.is_open, second.head = not second.is_open, second.head if second.is_open else first.head
        self.events.append((self.review, second))
        return second.is_open

    def pause(self, pull):
        pull.skip = self.dice.choice([None, None, SkipReason.PAUSED, SkipReason.DRAFT])
        self.events.append((self.review, pull))
        return pull.skip

    def outage(self, _):
        self.model_is_up = not self.model_is_up
        if self.model_is_up:
            self.events += [(self.review, pull, True) for pull in self.pulls]
        return self.model_is_up

    def command(self, pull):
        verb, reason = self.dice.choice(["wrong", "dismiss", "reopen"]), self.dice.choice(["", "because"])
        return self.say(pull, Commanded(verb, reason, self.now()))

    def react(self, pull):
        return self.say(pull, Reacted(self.dice.choice([Vote.NOISE, Vote.USEFUL]), self.now()))

    def reply(self, pull):
        """Without a stance, the model has failed to read it."""
        if not pull.comment:
            return None
        user, stance, at = self.dice.choice([AUTHOR, AUTHOR, "maria"]), self.dice.choice([*Stance, None]), self.now()
        pull.history.append((user, Reply(stance, at)))
        self.events.append((self.listen, pull, user, Reply(stance, at)))
        return user, stance

    def resolve(self, pull):
        if pull.comment:
            user = self.dice.choice([AUTHOR, "maria", OUTSIDER])
            pull.resolved = None if pull.resolved else (user, self.now())
            self.events.append((self.poll, pull))
        return pull.resolved

    def say(self, pull, decision):
        if not pull.comment:
            return None
        user = self.dice.choice([AUTHOR, "maria", "omar"])
        pull.history.append((user, decision))
        if isinstance(decision, Reacted):
            pull.thumbs[user] = decision
        self.events.append((self.poll, pull) if isinstance(decision, Reacted) else (self.obey, pull, user, decision))
        return user, decision

    def override(self, pull):
        if (run := pull.stored.round) and run.head == pull.head:
            given = GateOverride("maria", "urgent", self.now(), run.base)
            pull.overridden.append((pull.head, given))
            pull.store(overrides=pull.stored.overrides | {pull.head: given})
            self.events.append((self.refresh, pull))

    def back_up(self, _):
        self.backup = [pull.stored for pull in self.pulls]

    def restore(self, _):
        self.settle()
        for pull, stored in zip(self.pulls, self.backup or [Stored(), Stored()], strict=True):
            pull.stored, pull.restored_at = stored, self.now()
            if record := pull.comment:
                if record.is_ahead_of(stored.tracked):
                    pull.store(tracked=record.tracked, round=None)
                if record.resolution.is_ahead_of(stored.resolution):
                    pull.store(resolution=record.resolution)
                for user, _login, decision in record.decisions_missing_from(stored.opinions):
                    self.record(pull, user, decision)
            # What was never posted is lost with the record of having read its code, which is then read anew.
            pull.reported = pull.stored.tracked is not None
            self.events += [(self.review, pull), (self.poll, pull)]

    # What the jobs do

    def review(self, pull, again=False):
        last = pull.stored.round
        current = last and (last.head, last.base) == (pull.head, pull.base) and not last.skipped
        if pull.is_open and (not current or (again and not pull.standing().complete)):
            report = REVIEWED if pull.skip else self.analyse(pull)
            pull.store(round=Round(pull.head, pull.base, report, pull.skip))
        self.events += [(self.refresh, each) for each in self.pulls]

    def analyse(self, pull):
        head, before, tracked = pull.head, pull.stored.reviewed, pull.stored.tracked and pull.thread().lifecycle
        if tracked:
            present = {address: head.digest(address) for address in tracked.settled.basis}
            if is_due(tracked, present, push_between(before, head), REVIEWED.gates):
                tracked = apply(tracked, CodeChanged())
                tracked = apply(tracked, ruling(head, tracked, Cleared)) if self.model_is_up else tracked
        elif pull.shows_bug and self.model_is_up:
            tracked, pull.reported = track(ruling(head, None, Rejected)), True
        pull.store(tracked=tracked, reviewed=head)
        if tracked:
            began = self.now()
            self.publish(pull)
            pull.store(tracked=apply(tracked, Shown(began)))
            pull.open_since = (pull.open_since or began) if tracked.is_open else None
            if tracked.is_open and tracked.finding.reaches_gate(REVIEWED.gates):
                pull.serious_since = pull.serious_since or began
        return REVIEWED if self.model_is_up or (tracked and self.dice.random() < 0.5) else FAILED

    def publish(self, pull):
        planned = plan_publishing([pull.thread()], REVIEWED.gates)
        if planned.post or planned.edit:
            pull.comment = record_of(pull.thread())

    def obey(self, pull, user, decision):
        self.record(pull, user, decision)
        self.events += [(self.refresh, each) for each in self.pulls]

    def listen(self, pull, user, reply):
        self.obey(pull, user, Replied("words", reply.at))
        if reply.stance:
            self.events.append((self.obey, pull, user, Statement(stance=reply.stance, text="words", at=reply.at)))
        if reply.stance is Stance.DISAGREES:
            self.events.append((self.answer, pull, reply.at))

    def answer(self, pull, at):
        head, run = pull.head, pull.stored.round
        if run and (run.head, run.base) == (head, pull.base):
            tracked = pull.thread().lifecycle
            proof = Proof(file="guard.py", quote="") if head.guard == "full" else None
            basis = {address: head.digest(address) for address in {head.path, "guard.py", *tracked.settled.basis}}
            pull.store(tracked=concede(tracked, Conceded(tracked.finding.but(proof=proof), basis, at), REVIEWED.gates))
            self.events += [(self.refresh, each) for each in self.pulls]

    def poll(self, pull):
        if pull.comment:
            user = pull.resolved and pull.resolved[0]
            by = ThreadResolver(user_id=user, login=user) if user not in (None, OUTSIDER) else None
            pull.store(
                resolution=pull.stored.resolution.but(by=by) if user else ThreadResolution(unresolved_at=self.now())
            )
            self.events += [(self.refresh, each) for each in self.pulls]
        for user, thumb in pull.thumbs.items():
            if pull.stored.opinions.get(user, MaintainerVote(login=user)).is_changed_by(thumb.reaction, thumb.at):
                pull.polled.add((user, thumb))
                self.obey(pull, user, thumb)

    def record(self, pull, user, decision):
        opinions = pull.stored.opinions
        pull.store(opinions=opinions | {user: decide(opinions.get(user, MaintainerVote(login=user)), decision)})

    def refresh(self, pull):
        if pull.stored.tracked:
            self.publish(pull)
        if pull.is_open and (run := pull.stored.round):
            twins = [
                SameHeadPull(each.number, each.standing().conclusion if theirs and theirs.head == run.head else None)
                for each in self.pulls
                for theirs in [each.stored.round]
                if each is not pull and each.is_open and run.head in (each.head, theirs and theirs.head)
            ]
            self.checks[run.head], _ = conclude_commit(pull.standing(), twins)


def push_between(before, head):
    """The guard's file shares no name with the finding, so only the bug's own line coming back is related."""
    if before and replace(before, id=0) == replace(head, id=0):
        return PushKind.NOTHING
    return PushKind.RELATED if head.buggy and not (before and before.buggy) else PushKind.UNRELATED


def ruling(head, tracked, against):
    """The truth about the bug, resting on as little code as it can."""
    proof = {"guard.py"} if head.buggy and head.guard != "none" else set()
    basis = {
        address: head.digest(address) for address in {head.path, *proof, *(tracked.settled.basis if tracked else ())}
    }
    if not head.buggy or head.guard == "full":
        return Cleared(tracked.finding, basis, str(head.id)) if against is Cleared else Rejected(BUG, basis)
    return FoundLowered(BUG.but(severity=Severity.MINOR), basis, GATE) if head.guard == "partial" else Found(BUG, basis)


def must_block(pull):
    return pull.head.is_broken and (pull.reported or pull.shows_bug) and not is_overruled(pull)


def must_pass(pull):
    run = pull.stored.round
    is_gone = not pull.head.buggy or pull.head.guard == "full"
    return is_gone and not run.skipped and pull.standing().complete and not is_waiting_for_model(pull)


def is_waiting_for_model(pull):
    return pull.stored.tracked is not None and pull.thread().lifecycle.state.kind == "due"


def is_overruled(pull):
    """Worked out from what people did, in the order in which they did it."""
    since = pull.serious_since
    for head, given in pull.overridden:
        saw_it = since is not None and since <= given.at
        if head == pull.head and (saw_it or (given.base_branch == pull.base and not is_known_to_gate(pull))):
            return True
    if is_resolved(pull):
        return True
    for index, (user, said) in enumerate(pull.history):
        if isinstance(said, Reply):
            continue
        objects = said.verb != "reopen" if isinstance(said, Commanded) else said.reaction is Vote.NOISE
        in_words = isinstance(said, Commanded) and said.reason
        counts = objects and since is not None and since <= said.at and (user != AUTHOR or in_words)
        if counts and not any(takes_back(pull, *later) for later in pull.history[index + 1 :]):
            return True
    return False


def is_resolved(pull):
    """Whether someone with write access resolved the thread over the bug as it is now, and the author said why."""
    if not (pull.resolved and pull.serious_since):
        return False
    user, at = pull.resolved
    reopened = [said.at for _, said in pull.history if isinstance(said, Commanded) and said.verb == "reopen"]
    if user == OUTSIDER or at < max(pull.serious_since, pull.open_since or at, *reopened):
        return False
    return user != AUTHOR or has_excuse(pull)


def has_excuse(pull):
    """Whether the author's last word is a reason to leave the bug. A restore may lose a reply that changed nothing."""
    replies = [said for user, said in pull.history if user == AUTHOR and isinstance(said, Reply)]
    for said in reversed(replies):
        if said.stance in (Stance.DISAGREES, Stance.UNWANTED, Stance.DEFERS):
            later = [(user, each) for user, each in pull.history if each.at > said.at]
            overruled = any(takes_back(pull, *it) for it in later if it[0] != AUTHOR or isinstance(it[1], Commanded))
            return said.at > pull.serious_since and not overruled
        is_last_word = said.stance is Stance.AGREES or (said.stance is None and said is replies[-1])
        if is_last_word and not (pull.restored_at and said.at < pull.restored_at):
            return False
    return False


def is_known_to_gate(pull):
    tracked = pull.stored.tracked and pull.thread().lifecycle
    return tracked is not None and tracked.is_open and tracked.finding.reaches_gate(REVIEWED.gates)


def takes_back(pull, user, said):
    """A 👍 that was gone again before the next poll was never seen."""
    if isinstance(said, Commanded):
        return said.verb == "reopen"
    return isinstance(said, Reacted) and said.reaction is Vote.USEFUL and (user, said) in pull.polled
