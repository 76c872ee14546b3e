"""Gates for some folders, and pull requests that are skipped by label or base branch."""

import pytest

from tests.support.model import verdict
from tests.support.sample import BASE, BEFORE, BUGGY, CHANGE, CONFIG, FILE, bugs, finding

BILLING_GATED = "overrides:\n  - paths: [billing/]\n    fail_on: major\n"
ELSEWHERE = {"tools/a.py": "a = 1\n"}


async def test_a_finding_meets_the_gate_and_the_comment_line_of_its_own_folder(bot, repo, model):
    overrides = "  - {paths: [rates/], fail_on: minor}\n  - {paths: [docs/], comment_on: critical}\n"
    repo.commit({CONFIG: f"overrides:\n{overrides}"})
    (rates, minor), (docs, major) = bugs(1, "rates", severity="minor"), bugs(1, "docs")

    model.findings = minor
    check = (await bot.review(repo, rates)).check
    assert check.conclusion == "failure"
    assert "at or above `fail_on: minor`, which `overrides` sets for `rates/rate_000.py`." in check.summary

    model.findings = major
    pull = await bot.review(repo, docs)
    assert (pull.check.conclusion, pull.threads) == ("success", [])


@pytest.mark.parametrize("gated_first", [True, False])
async def test_a_finding_in_a_gated_folder_is_not_merged_with_one_outside_it(bot, repo, model, gated_first):
    repo.commit({CONFIG: "overrides: [{paths: [rates/], fail_on: minor}]\n"})
    inside, outside = bugs(1, "rates", severity="minor"), bugs(1, "docs")
    (files, model.findings), (more, later) = (inside, outside) if gated_first else (outside, inside)
    pull = await bot.review(repo, files)

    model.findings = later
    model.always("meta-review", verdict("reject"))
    pull.push(more)
    await bot.settle()
    assert (pull.check.conclusion, len(pull.threads)) == ("failure", 2)


async def test_a_file_that_is_moved_out_of_a_gated_folder_takes_the_gate_along(bot, github, model):
    padding = "".join(f"RATE_{n} = {n}\n" for n in range(40))
    repo = github.create_repo(BASE | {CONFIG: BILLING_GATED, FILE: BEFORE + padding})
    model.findings = [finding(file="tools/invoice.py")]

    assert (await bot.review(repo, {FILE: None, "tools/invoice.py": BUGGY + padding})).check.conclusion == "failure"


async def test_only_a_change_to_a_gated_folder_cannot_pass_unread(bot, repo):
    repo.commit({CONFIG: BILLING_GATED})

    assert (await bot.review(repo, draft=True)).check.conclusion == "action_required"
    assert (await bot.review(repo, {FILE: None}, draft=True)).check.conclusion == "action_required"
    assert (await bot.review(repo, ELSEWHERE, draft=True)).check.conclusion == "skipped"


async def test_a_label_does_not_pass_a_change_that_breaks_the_folders_gates(bot, repo):
    repo.commit({CONFIG: f"skip_labels: [wip]\n{BILLING_GATED}"})
    pull = await bot.review(repo, {CONFIG: "overrides: [billing/]\n"})
    assert pull.check.conclusion == "failure"

    pull.label("wip")
    pull.push(ELSEWHERE)
    await bot.settle()
    assert pull.check.conclusion == "action_required"


async def test_each_folder_is_read_with_its_own_effort(bot, repo, model):
    repo.commit({CONFIG: "effort: quick\noverrides: [{paths: [billing/], effort: deep}]\n"})
    await bot.review(repo, CHANGE | ELSEWHERE)

    finders = [request for request in model.requests if request.stage == "find"]
    efforts = sorted((it.body["output_config"]["effort"], "due // months" in it.text) for it in finders)
    assert efforts == [("high", True), ("high", True), ("low", False)]


@pytest.mark.parametrize(
    ("gate", "skipped", "reviewed"), [("never", "skipped", "neutral"), ("major", "action_required", "failure")]
)
async def test_a_label_skips_the_review_and_opens_no_gate(bot, repo, model, gate, skipped, reviewed):
    repo.commit({CONFIG: f"fail_on: {gate}\nskip_labels: [no review]\n"})
    pull = await bot.review(repo, labels=["No Review"])
    assert (pull.check.conclusion, pull.check.title, model.requests) == (skipped, "Not reviewed: skipped label", [])

    pull.unlabel("No Review")
    await bot.settle()
    assert pull.check.conclusion == reviewed

    pull.label("no review")
    await bot.settle()
    assert pull.check.conclusion == reviewed

    pull.push(ELSEWHERE)
    await bot.settle()
    assert pull.check.conclusion == reviewed


async def test_other_labels_cost_nothing(bot, github, repo):
    repo.commit({CONFIG: "skip_labels: [wip]\n"})
    pull = await bot.review(repo, draft=True)
    github.calls.clear()

    pull.label("bug")
    await bot.settle()
    assert github.api_calls == []

    pull.label("wip")
    await bot.settle()
    assert pull.check.title == "Not reviewed: skipped label"


async def test_a_base_branch_is_skipped_until_the_pull_request_leaves_it_and_going_back_opens_nothing(bot, repo):
    repo.commit({CONFIG: "fail_on: major\nskip_base_branches: [sandbox/*]\n"})
    repo.commit({}, "sandbox/dana")
    pull = await bot.review(repo, base="sandbox/dana")
    assert (pull.check.conclusion, pull.check.title) == ("skipped", "Not reviewed: skipped base branch")

    for base in ("main", "sandbox/dana"):
        pull.change_base(base)
        await bot.settle()
        assert pull.check.conclusion == "failure"


async def test_a_policy_file_where_none_is_read_gets_a_warning(bot, repo):
    repo.commit({CONFIG: "fail_on: major\n", ".github/workflows/keeneye.yml": "name: Keeneye\non: pull_request\n"})
    check = (await bot.review(repo, {"billing/.github/keeneye.yaml": "fail_on: minor\n"})).check

    assert check.conclusion == "success"
    assert "workflows" not in check.summary
    assert "`billing/.github/keeneye.yaml:1`: Keeneye reads no policy file in this folder." in check.summary
