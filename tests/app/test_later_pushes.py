"""After the first review: what is read again, what is paid for, and what is said again."""

import pytest

from tests.support.model import REAL_QUOTE, finding, http_error, report, verdict, verdicts
from tests.support.sample import BEFORE, BUGGY, CHANGE, CONFIG, FILE, bugs

TOUCHED = {FILE: "# Billing.\n" * 5 + BUGGY.replace("due // months", "due // months  # in cents")}
REWORDED = finding(
    line=15,
    title="Crash when the customer picks no duration",
    message="Nothing guards the denominator.",
    evidence={"codePathTraced": "From the handler down.", "failureScenario": "An empty box yields an exception."},
)
ROUNDING = finding(
    title="The remainder is never billed",
    message="Floor division loses up to eleven cents.",
    evidence={"codePathTraced": "Nothing adds the rest.", "failureScenario": "100 cents in three parts collects 99."},
)


@pytest.fixture
async def pull(bot, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return await bot.review(repo)


async def test_each_head_gets_its_check_and_a_patch_is_read_again_only_once_it_changes(bot, repo, pull, model):
    pull.push({})
    await bot.settle()
    assert pull.check.conclusion == "failure"

    repo.commit({FILE: f"# Licence.\n{BEFORE}"})
    pull.merge_base_in()
    await bot.settle()
    assert pull.check.conclusion == "failure"
    assert f"{FILE}:11" in pull.check.summary

    repo.commit({FILE: f"# Licence.\n# Authors.\n{BEFORE}", "other.py": "x = 1\n"})
    pull.force_push({FILE: f"# Licence.\n# Authors.\n{BUGGY}"})
    await bot.settle()
    assert pull.check.conclusion == "failure"
    assert f"{FILE}:12" in pull.check.summary

    repo.commit({"NEWS.md": "Released.\n"}, branch="release")
    pull.change_base("release")
    await bot.settle()
    assert pull.check.conclusion == "failure"
    assert (model.stages, len(pull.threads)) == (["find", "recheck", "recheck"], 1)  # the base might have fixed it
    assert [check.conclusion for check in pull.checks] == ["failure"] * 5

    files, model.findings = bugs(1)
    head = pull.force_push({FILE: f"# Licence.\n# Authors.\n{BUGGY}"} | files)
    await bot.settle()
    assert [(thread.path, thread.commit_id) for thread in pull.threads[1:]] == [(*files, head)]


async def test_a_new_base_that_brings_more_code_into_the_change_has_that_reviewed(bot, repo, model):
    files, model.findings = bugs(1)
    repo.commit(files, branch="parent")
    pull = await bot.review(repo, base="parent")
    assert pull.threads == []

    pull.change_base("main")
    await bot.settle()
    assert [thread.path for thread in pull.threads] == list(files)


async def test_only_new_code_goes_to_the_finder_with_the_earlier_findings(bot, repo, model):
    files, model.findings = bugs(2)
    pull = await bot.review(repo, files)
    pull.threads[1].react("👎")
    await bot.settle()
    pull.push({"tax.py": "VAT = 19\n"})
    await bot.settle()

    shown = model.asked("find")[1].text
    assert "VAT = 19" in shown
    assert "total / base_" not in shown
    assert "open: Rate 000 divides by zero" in shown
    assert ["Do not report one of the earlier" in request.text for request in model.asked("find")] == [False, True]
    assert "dismissed by a maintainer: Rate 001 divides by zero" in shown
    assert model.stages == ["find", "find"]


async def test_old_code_gets_a_new_comment_only_for_a_serious_finding(bot, repo, model):
    serious = finding(line=9, quote="due = amount_due(invoice)", title="Overpaid", message="It can go below nought.")
    model.on("find", report(), report(finding(severity="minor"), serious))
    pull = await bot.review(repo)
    pull.push({FILE: f"{BUGGY}\n\nVAT = 19\n"})
    await bot.settle()

    assert all(each["title"] in pull.check.summary for each in (finding(), serious))
    assert [thread.line for thread in pull.threads] == [9]


async def test_a_repeat_gets_no_comment_however_it_is_worded_and_another_problem_on_its_line_does(bot, pull, model):
    async def threads_after(found):
        model.findings = [found]
        pull.push({FILE: TOUCHED[FILE].replace("# in cents", f"# in cents, take {len(pull.heads)}")})
        await bot.settle()
        return len(pull.threads)

    pull.threads[0].resolve(by="guest")
    assert await threads_after(finding(line=15, title="Zero months in a plan raises ZeroDivisionError")) == 1
    assert (pull.check.conclusion, model.asked("meta-review")) == ("failure", [])  # like words need no ruling
    assert f"[`{FILE}:15`]({pull.threads[0].url})" in pull.check.summary

    model.on("meta-review", verdict("reject"), verdict("confirm"))
    assert await threads_after(REWORDED) == 1
    assert await threads_after(ROUNDING) == 2
    assert [finding()["title"] in asked.prompt for asked in model.asked("meta-review")] == [True, True]

    model.on("meta-review", verdicts(F1="confirm", F2="reject"))  # it is compared with each of its neighbours
    assert await threads_after(REWORDED) == 2


async def test_a_dismissed_finding_comes_back_only_at_a_higher_severity(bot, pull, model):
    pull.threads[0].reply("/keeneye dismiss")
    await bot.settle()
    assert pull.check.conclusion == "success"
    pull.push(TOUCHED)
    await bot.settle()
    assert pull.check.conclusion == "success"

    model.findings = [finding(severity="critical")]
    pull.comment("/keeneye review full")
    await bot.settle()
    assert pull.check.conclusion == "failure"
    assert (len(pull.threads), "This is worse" in pull.next_reply().body) == (1, True)


async def test_a_minor_that_turns_critical_closes_the_gate_and_its_thread_is_told_once(bot, repo, model):
    repo.commit({CONFIG: "fail_on: critical"})
    model.on("find", report(finding(severity="minor")), report(finding(severity="critical")))
    pull = await bot.review(repo)
    assert pull.check.conclusion == "success"

    for files in (TOUCHED, {}):
        pull.push(files)
        await bot.settle()
        assert pull.check.conclusion == "failure"
    [thread] = pull.threads
    [told] = thread.replies
    assert ("Critical" in thread.body, "This is worse" in told.body, "Critical" in told.body) == (True, True, True)


async def test_its_thread_is_told_nothing_if_the_second_look_leaves_it_a_minor(bot, repo, model):
    model.on("find", report(finding(severity="minor")), report(finding(severity="critical")))
    model.on("second-look", verdict("downgrade", severity="minor", **REAL_QUOTE))
    pull = await bot.review(repo)
    pull.push(TOUCHED)
    await bot.settle()

    assert (pull.check.title, pull.threads[0].replies) == ("1 minor finding", [])


async def test_finding_it_again_cannot_lower_an_open_finding_below_the_gate(bot, pull, model):
    model.findings = [finding(severity="critical")]
    model.on("second-look", verdict("downgrade", severity="minor", **REAL_QUOTE))
    pull.push(TOUCHED)
    await bot.settle()

    assert pull.check.conclusion == "failure"


async def test_a_file_that_was_left_unread_has_its_first_round_later(bot, repo, model):
    large = {"data/table.py": "".join(f"ROW_{n} = '{'x' * 90}'\n" for n in range(1150))}
    model.always("find", lambda request: http_error(400) if "due // months" in request.text else report())
    pull = await bot.review(repo, CHANGE | large)
    assert "incomplete" in pull.check.title

    model.on("find", report(finding(line=5, quote="return sum(line.cents for line in invoice.lines)")))
    pull.check.rerun()
    await bot.worker.attempt("rerun")
    await bot.settle()
    assert pull.check.title == "1 major finding"
    assert "ROW_500" not in model.asked("find")[-1].text


async def test_a_burst_of_pushes_is_one_review_of_the_last(bot, pull, model):
    for number in range(10):
        pull.push({"version.py": f"VERSION = 'push-{number}'\n"})
    await bot.settle()

    assert "push-9" in model.asked("find")[1].text
    assert (model.stages, len(pull.checks)) == (["find", "find", "recheck"], 2)


async def test_a_new_base_that_takes_a_findings_file_out_of_the_change_fixes_nothing(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    below = repo.commit(CHANGE, "below")
    pull = await bot.review(repo, {"billing/tax.py": "RATE = 19\n"}, start=below)
    assert pull.check.conclusion == "failure"
    pull.change_base("below")
    await bot.settle()
    assert [check.conclusion for check in pull.checks] == ["failure", "failure"]
    assert "Fixed" not in pull.threads[0].body
