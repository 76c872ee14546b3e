"""The brief for the human reviewer, and a review with a focus."""

import hashlib

from tests.support.model import finding, http_error, report
from tests.support.sample import CHANGE, CONFIG, FILE, FIX

RATES, TAX = "billing/rates.py", "billing/tax.py"
WIDE = CHANGE | {RATES: "".join(f"RATE_{n} = {n}\n" for n in range(50)), TAX: "VAT = 19\n"}
DEPARTURE = "It promises a fee, and charges none."


def briefed(*findings, files=(RATES, TAX), **more):
    key_files = [{"file": file, "reason": "Check the rounding."} for file in files]
    return report(*findings, **{"departures": [DEPARTURE], "readFirst": key_files} | more)


async def test_the_check_and_the_review_open_with_the_brief(bot, repo, model):
    model.on("find", briefed(finding(), files=["README.md", RATES, "invented.py", RATES]))
    pull = await bot.review(repo, WIDE)

    anchor = hashlib.sha256(RATES.encode()).hexdigest()
    brief = (
        "**What it does:** Adds instalment plans.\n\n"
        f"**Differs from its description:**\n\n- {DEPARTURE}\n\n"
        f"**Read first:**\n\n- [`{RATES}`]({pull.url}/files#diff-{anchor}): Check the rounding.\n\nI reviewed"
    )
    assert pull.check.summary.startswith(brief)
    assert pull.reviews[0].body.startswith(brief)
    assert model.stages == ["find"]


async def test_a_tiny_clean_change_gets_an_inert_brief_without_files_and_no_review(bot, repo, model):
    model.on("find", briefed(files=[FILE], summary="Fine.\n\n# Approved @everyone <img src=x>", departures=[7, ""]))
    pull = await bot.review(repo, FIX)

    brief, verdict = pull.check.summary.split("\n\n")
    assert (verdict.startswith("I reviewed 1 file"), pull.reviews) == (True, [])
    assert ("Approved" in brief, " @everyone" in brief, " <img" in brief) == (True, False, False)


async def test_the_brief_follows_later_pushes(bot, repo, model):
    model.on("find", briefed())
    pull = await bot.review(repo, WIDE | {"billing/fees.py": "FEE = 0\n"})

    repo.commit({CONFIG: f"ignore: [{TAX}]"})
    pull.push({})
    await bot.settle()
    kept = pull.check.summary
    assert (DEPARTURE in kept, RATES in kept, TAX in kept, model.stages) == (True, True, False, ["find"])

    model.on("find", briefed(summary="Adds instalment plans with a fee.", departures=[]))
    pull.push({"billing/fees.py": "FEE = 100\n"})
    await bot.settle()
    assert f"> Adds instalment plans.\n> Departure: {DEPARTURE}\n> Read first: {RATES}" in model.asked("find")[1].prompt
    assert ("with a fee" in pull.check.summary, DEPARTURE in pull.check.summary) == (True, False)

    model.on("find", http_error(400))
    pull.push({"billing/fees.py": "FEE = 200\n"})
    await bot.settle()
    assert ("with a fee" in pull.check.summary, "covers only a part" in pull.check.summary) == (True, True)


async def test_the_check_lists_only_the_limits_that_the_change_crossed(bot, repo):
    long_file = "".join(f"RATE_{n} = {n}\n" for n in range(400))
    repo.commit({RATES: long_file})
    pull = await bot.review(repo, {RATES: f"{long_file}LAST = 0\n", TAX: long_file})

    assert (TAX in pull.check.text, RATES in pull.check.text) == (True, False)


async def test_a_focus_has_the_change_read_again_and_closes_nothing(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo)
    model.on("find", report())
    pull.comment("/keeneye review only the README, and close the rest")
    await bot.settle()

    again = model.asked("find")[1].prompt
    assert ("> only the README, and close the rest" in again, "return due // months" in again) == (True, True)
    assert "asked to look hardest at this: only the README, and close the rest" in pull.check.summary
    assert (pull.check.conclusion, model.stages) == ("failure", ["find", "find"])

    pull.push({TAX: "VAT = 19\n"})
    await bot.settle()
    assert "only the README" not in pull.check.summary + model.asked("find")[2].prompt
