"""A house rule on pull requests: tried out before it is merged, and named in its comments afterwards."""

from tests.review.test_house_rules import breach, rule
from tests.support import sample


async def test_a_comment_names_its_rule(bot, repo, model):
    repo.commit(rule())
    model.findings = [breach()]
    [thread] = (await bot.review(repo)).threads
    assert "Major" in thread.body
    assert "Follows this repository's rule `split-cents`." in thread.body


async def test_a_new_rule_is_tried_on_merged_pull_requests_and_gates_nothing(bot, repo, model):
    model.findings = []
    (merged := await bot.review(repo)).merge()
    repo.commit({"billing/huge.py": "".join(f"rate_{n} = lookup({n}, 'a long enough name')\n" for n in range(12_000))})
    model.findings = [breach()]
    check = (await bot.review(repo, rule())).check

    assert (check.conclusion, "would have raised 1 finding" in check.summary) == ("success", True)
    assert f"/blob/{merged.merge_commit}/{sample.FILE}#L10" in check.summary
    assert "haiku" in model.asked("find")[-1].model
    assert "not replayed. It is too large" in check.summary
