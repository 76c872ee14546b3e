"""What code makes of the model's grouping of maintainers' comments."""

import pytest

from bot.domain.finding import Category
from bot.learning.proposals import MaintainerComment, Rule, RuleState, open_proposals, propose_rules
from bot.policy.exemplars import EXEMPLAR_FILE, builtin_exemplars
from bot.policy.locations import EXEMPLARS_PATH
from tests.support.model import call, http_error, say
from tests.support.model.client import metered

PLACES = [(1, "billing/a.py"), (1, "billing/b.py"), (1, "billing/c.py"), (2, "billing/d.py"), (3, "jobs/e.py")]
COMMENTS = [
    MaintainerComment(id=n, pull=pull, login="maria", path=path, code="+    x: 'a' #\x1b\n+\ty", body=f"Remark {n}.")
    for n, (pull, path) in enumerate(PLACES, 1)
][::-1]
SENTENCE = "Report `//` on money: we use `split_cents`."


def group(comments="C1 C2 C4", **changes):
    rule = {"id": "split-cents", "sentence": SENTENCE, "severity": "minor", "category": "design", "paths": []}
    return rule | {"comments": comments.split()} | changes


def groups(*rules):
    return call("report_rules", rules=list(rules))


def known(state, ids=()):
    return Rule(id="split-cents", state=state, verdict="Minor: so.", category=Category.DESIGN, comment_ids=ids)


async def proposed(model, reply, rules=(), comments=COMMENTS):
    model.always("lessons", reply)
    async with metered(model) as meter:
        return await propose_rules(comments, rules, meter)


async def test_a_proposal_is_an_exemplar_that_can_be_committed(model):
    rules = await proposed(model, groups(group("C1 C2 C4 C5 C9", paths=["billing/", "web/"], id="Split: cents!")))
    [proposal] = open_proposals(rules, COMMENTS)
    assert [each.id for each in proposal.comments] == [4, 2, 1]
    parsed = EXEMPLAR_FILE.parse(f"exemplars:\n{proposal.yaml}".encode(), EXEMPLARS_PATH)
    assert not parsed.problems
    [exemplar] = parsed.entries
    assert (exemplar.id, exemplar.paths, exemplar.verdict) == ("split-cents", ("billing/",), f"Minor: {SENTENCE}")
    assert (exemplar.is_house_rule, exemplar.diff) == (True, f"# billing/d.py\n{COMMENTS[0].code}\n")
    assert open_proposals(rules, [each for each in COMMENTS if each.id != 2]) == []


@pytest.mark.parametrize(
    "claim",
    [
        pytest.param(group("C1 C4"), id="two comments"),
        pytest.param(group("C1 C4 C4 C9 4"), id="repeated and invented"),
        pytest.param(group("C1 C2 C3"), id="one pull request"),
        pytest.param(group(paths=["web/"]), id="paths that hold none"),
        pytest.param(group("C1 C2 C5", paths=["billing/"]), id="paths that hold too few"),
        pytest.param(group(paths=["{a,b}/"]), id="no pattern"),
        pytest.param(group(severity="critical"), id="critical"),
        pytest.param(group(sentence=" "), id="no words"),
    ],
)
async def test_too_little_evidence_proposes_nothing(model, claim):
    assert await proposed(model, groups(claim)) == []


async def test_a_comment_counts_once_and_no_built_in_exemplar_is_replaced(model):
    name = builtin_exemplars()[0].id
    rules = await proposed(model, groups(group(id=name), group("C1 C3 C5", id="another")))
    assert [rule.id for rule in rules] == [f"our-{name}"]


@pytest.mark.parametrize("reply", [say("They like Decimal."), http_error(404)])
async def test_prose_or_a_failure_is_no_decision(model, reply):
    assert await proposed(model, reply, [known(RuleState.PROPOSED, {1, 2, 4})]) is None


async def test_a_proposal_keeps_its_id_until_the_model_drops_it(model):
    before = [known(RuleState.PROPOSED, {1, 2, 4})]
    [rule] = await proposed(model, groups(group("C1 C2 C4 C5", id="renamed")), before)
    assert (rule.id, rule.comment_ids) == ("split-cents", {1, 2, 4, 5})
    assert await proposed(model, groups(), before) == []


@pytest.mark.parametrize("state", [RuleState.DECLINED, RuleState.COMMITTED])
async def test_a_closed_rule_uses_up_its_comments_and_is_not_proposed_again(model, state):
    rules = await proposed(model, groups(group(id="other-words"), group(id="Split-Cents")), [known(state)])
    assert rules == [known(state, {1, 2, 4})]
    assert await proposed(model, groups(), rules) == rules
    assert len(model.requests) == 1
