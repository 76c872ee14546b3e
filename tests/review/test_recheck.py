"""What later pushes make of a finding: fixed, lowered, refuted or open again."""

import pytest

from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.policy.load import load_policy
from bot.review.incremental import patches_of
from bot.review.inputs import PriorFindings, ReviewInput
from bot.review.pipeline import review_and_track
from tests.support.model import finding, http_error, report, verdict
from tests.support.model.client import metered
from tests.support.repos import BareRepo
from tests.support.sample import BASE, BUGGY, CALLER, CALLER_FILE, CHANGE, CONFIG, FILE, GUARD, GUARDED_CALLER

GUARDED, UNGUARDED = {CALLER_FILE: GUARDED_CALLER}, {CALLER_FILE: CALLER}
BY_THE_GUARD = {"quote": GUARD, "quoteFile": f"b/{CALLER_FILE}"}  # as a diff names it
OTHER_GUARD = 'int(form.get("months") or 1) or 1'
OTHERWISE_GUARDED = {CALLER_FILE: GUARDED_CALLER.replace(GUARD, OTHER_GUARD)}
BY_THE_OTHER_GUARD = {"quote": OTHER_GUARD, "quoteFile": CALLER_FILE}


class Branch:
    """Each push is reviewed, with what the review before it left behind. The finder reports only what is queued."""

    def __init__(self, model, path):
        self._model, self._repo, self._git = model, BareRepo(path), Git(path)
        model.always("find", report())

    async def start(self, found, fail_on="major", base=None):
        self._base = self._head = self._repo.commit("main", BASE | {CONFIG: f"fail_on: {fail_on}"} | (base or {}))
        self._tracked, self._patches = (), {}
        self._model.on("find", report(found))
        return await self.push(CHANGE)

    async def push(self, files):
        """Returns the verdict. `model.stages` are then those of this review alone."""
        self._model.requests.clear()
        before, self._head = self._head, self._repo.commit("topic", files, parents=[self._head])
        change = load_change(self._git, self._base, self._head)
        pushed = load_change(self._git, before, self._head) if self._tracked else None
        prior = PriorFindings(self._tracked, head=self._head, patches=self._patches, pushed=pushed, moved=pushed)
        inputs = ReviewInput(change, change.base, load_policy(change.base, list(change.by_path)), "main", prior=prior)
        async with metered(self._model) as meter:
            outcome = await review_and_track(inputs, meter)
        self._tracked, self._patches = outcome.tracked, patches_of(change, change.files)
        return outcome.report.verdict

    @property
    def tracked(self):
        """Its one finding, which no push may turn into two."""
        [only] = self._tracked
        return only

    @property
    def severities(self):
        """Each that the finding has had while open. A second one is announced as a rise."""
        return [rating.severity for rating in self.tracked.ratings]


@pytest.fixture
def branch(model, tmp_path):
    return Branch(model, tmp_path / "repo.git")


@pytest.fixture
async def fixed(branch, model):
    """Its major finding was fixed in the caller."""
    await branch.start(finding())
    model.on("recheck", verdict("reject", **BY_THE_GUARD))
    assert await branch.push(GUARDED) == "pass"
    return branch


@pytest.fixture
async def lowered(branch, model):
    """Its critical finding was lowered for a guard in the base branch."""
    model.on("second-look", verdict("downgrade", severity="minor", **BY_THE_GUARD))
    assert await branch.start(finding(severity="critical"), "critical", GUARDED) == "pass"
    return branch


@pytest.mark.parametrize(
    "quoted", [{"quote": "return due // abs(months)", "quoteFile": FILE}, {}], ids=["quote", "none"]
)
async def test_a_wrong_fix_stays_open_and_an_empty_commit_gets_no_second_opinion(branch, model, quoted):
    await branch.start(finding())
    model.on("recheck", verdict("confirm", reason="Zero is still zero.", **quoted))

    assert await branch.push({FILE: BUGGY.replace("due // months", "due // abs(months)")}) == "fail"
    assert (await branch.push({}), model.stages) == ("fail", [])
    assert "Zero is still zero." in branch.tracked.finding.history[-1].note


async def test_a_comment_that_claims_a_fix_is_none(branch, model):
    claim = "# The caller makes sure that months is positive."
    await branch.start(finding())
    model.on("recheck", verdict("reject", quote=claim, quoteFile=FILE))

    assert await branch.push({FILE: f"{claim}\n{BUGGY}"}) == "fail"


async def test_a_finding_reopens_when_its_fix_is_reverted(fixed):
    assert (await fixed.push(UNGUARDED), fixed.tracked.state.kind) == ("fail", "open")


async def test_an_unrelated_push_leaves_a_fix_alone_unless_the_finder_reports_the_problem_again(fixed, model):
    assert (await fixed.push({"tax.py": "VAT = 19\n"}), model.stages) == ("pass", ["find"])

    model.on("find", report(finding()))
    assert (await fixed.push({"tax.py": "VAT = 7\n"}), fixed.tracked.state.kind) == ("fail", "open")


async def test_a_fixed_major_that_is_found_again_as_minor_is_still_serious_to_every_stage(fixed, model):
    model.on("find", report(finding(severity="minor", confidence=0.6)))
    model.always("recheck", verdict("reject", **BY_THE_GUARD))
    model.always("meta-review", verdict("reject"))

    assert await fixed.push({FILE: f"{BUGGY}\n\nFIRST = instalment(None, 0)\n"}) == "fail"


@pytest.mark.parametrize(("decision", "state"), [("downgrade", "lowered"), ("reject", "fixed")])
async def test_another_guard_can_take_the_place_of_the_first(lowered, model, decision, state):
    model.on("recheck", verdict(decision, severity="minor", **BY_THE_OTHER_GUARD))
    await lowered.push(OTHERWISE_GUARDED)

    assert (await lowered.push({}), model.stages) == ("pass", [])
    assert (lowered.tracked.state.kind, lowered.severities) == (state, ["minor"])


async def test_a_recheck_that_fails_neither_raises_a_lowered_finding_nor_lets_it_pass(lowered, model):
    model.on("recheck", http_error(400), verdict("downgrade", severity="minor", **BY_THE_OTHER_GUARD))

    assert await lowered.push(OTHERWISE_GUARDED) == "incomplete"
    assert (await lowered.push({}), model.stages, lowered.severities) == ("pass", ["recheck"], ["minor"])


async def test_a_major_that_only_a_guard_kept_from_turning_critical_rises_when_that_goes(branch, model):
    await branch.start(finding(), "critical", GUARDED)
    model.on("find", report(finding(severity="critical")))
    model.on("second-look", verdict("downgrade", severity="minor", **BY_THE_GUARD))

    assert (await branch.push({FILE: f"{BUGGY}\nTRIAL = 0\n"}), branch.severities) == ("pass", ["major"])
    assert (await branch.push(UNGUARDED), branch.severities) == ("fail", ["major", "critical"])


async def test_a_refuted_major_opens_once_its_guard_goes(branch, model):
    model.on("meta-review", verdict("reject", **BY_THE_GUARD))

    assert await branch.start(finding(confidence=0.6), base=GUARDED) == "pass"
    assert await branch.push(UNGUARDED) == "fail"
