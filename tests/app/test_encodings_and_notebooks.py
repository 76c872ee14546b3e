"""Pull requests whose files GitHub shows otherwise than Keeneye reads them."""

from tests.review.test_notebooks import AFTER, BEFORE, LEAK, PATH
from tests.support.model import finding, report, verdict
from tests.support.notebooks import lines_with, notebook
from tests.support.sample import BUGGY, CONFIG, FILE, FIX


def statuses(github):
    return [call.status for call in github.calls_to("POST .*/reviews")]


async def test_a_finding_in_utf_16_goes_in_the_body_and_is_followed_to_its_fix(bot, repo, model, github):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {FILE: BUGGY.encode("utf-16")})

    [review] = pull.reviews
    assert (pull.check.conclusion, pull.threads, statuses(github)) == ("failure", [], [200])
    assert f"{FILE}#L10)" in review.body
    assert "encoding utf-8 to utf-16" in model.shown()

    model.on("find", report())
    model.on("recheck", verdict("reject", quote="return due // max(months, 1)", quoteFile=FILE))
    pull.push({FILE: FIX[FILE].encode("utf-16")})
    await bot.settle()
    assert pull.check.conclusion == "success"


async def test_a_comment_lands_on_the_notebooks_line_and_follows_it_through_outputs(bot, repo, model, github):
    repo.commit({CONFIG: "fail_on: major", PATH: notebook(*BEFORE)})
    model.on("find", report(LEAK))
    pull = await bot.review(repo, {PATH: (first := notebook(*AFTER, output="PLOT\n"))})

    [thread] = pull.threads
    assert (thread.line, statuses(github)) == (lines_with(first, "train = frame")[-1], [200])
    assert "```suggestion" not in thread.body
    assert "PLOT" not in model.shown()

    model.always("recheck", verdict("confirm", reason="It still does."))
    pull.push({PATH: (rerun := notebook(*AFTER, output="PLOT\n" * 30))})
    await bot.settle()
    assert (pull.check.conclusion, len(model.asked("find"))) == ("failure", 1)
    assert f"{PATH}:{lines_with(rerun, 'train = frame')[-1]}" in pull.check.summary

    model.on("find", report())
    pull.push({PATH: (edited := notebook("import pandas\nimport numpy", *AFTER))})
    await bot.settle()
    assert f"{PATH}:11" in model.shown("recheck")
    assert f"{PATH}:{lines_with(edited, 'train = frame')[-1]}" in pull.check.summary


async def test_a_finding_about_a_removed_line_of_a_cell_goes_on_the_old_side(bot, repo, model):
    repo.commit({PATH: (old := notebook(*AFTER, output="PLOT\n" * 5))})
    model.on("find", report(finding(file=PATH, line=7, quote="check(frame.index)")))
    pull = await bot.review(repo, {PATH: notebook(AFTER[0], AFTER[1].replace("check(frame.index)\n", ""))})

    [thread] = pull.threads
    assert ([thread.line], thread.side) == (lines_with(old, "frame.index"), "LEFT")
