import re
import threading
import time

import pytest

from bot.domain.intent import Intent
from bot.review.batches import MAX_BATCH_TOKENS, diff_tokens, plan_batches
from tests.support.model import (
    USUAL,
    call_with_json,
    finding,
    http_error,
    report,
    say,
    stopped,
    verdict,
)
from tests.support.repos import make_change
from tests.support.waiting import PATIENCE

FULL = 750  # about as many of these lines as fill a batch
BUG = "return due // months"


def code(name, lines=FULL // 2 + 50):
    return "".join(f"{name}_{n} = '{'word ' * 28}'\n" for n in range(lines))


def files(*names):
    """Each fills more than half a batch, and ends in a bug."""
    return {f"{name}.py": f"{code(name.rpartition('/')[2])}{BUG}\n" for name in names}


def shown_files(request):
    return re.findall(r"^## (\S+) \(added\)$", request.prompt, re.M)


def requests_for(model, path):
    return [request for request in model.requests if path in shown_files(request)]


def bug_in(path, **changes):
    return finding(**{"file": path, "quote": BUG, "title": f"{path} fails", "message": path} | changes)


def planned(tmp_path, head):
    return [[file.path for file in batch] for batch in plan_batches(make_change(tmp_path, {}, head).files)]


def test_a_file_shares_a_batch_with_its_tests_and_then_with_its_folder(tmp_path):
    paths = ["a/cart.py", "b/tax.py", "a/till.py", "b/vat.py", "tests/test_cart.py", "tests/test_tax.py"]
    batches = planned(tmp_path, {path: code("x", FULL * 3 // 10) for path in paths})
    assert sorted(map(sorted, batches)) == [
        ["a/cart.py", "a/till.py", "tests/test_cart.py"],
        ["b/tax.py", "b/vat.py", "tests/test_tax.py"],
    ]


def test_the_riskiest_batch_comes_first(tmp_path):
    paths = ["a/guide.md", "b/test_cart.py", "c/till.py", "d/login.py"]
    assert planned(tmp_path, dict.fromkeys(paths, code("x"))) == [[path] for path in reversed(paths)]


@pytest.mark.parametrize("every", [1, 10], ids=["one hunk", "many hunks"])
def test_an_oversized_file_is_split_without_losing_a_line(tmp_path, every):
    before = code("x", FULL * 3).splitlines(keepends=True)
    after = [line if number % every else f"new_{line}" for number, line in enumerate(before)]
    [file] = make_change(tmp_path, {"big.py": "".join(before)}, {"big.py": "".join(after)}).files
    parts = [part for batch in plan_batches([file]) for part in batch]
    assert len(parts) > 2
    assert [line for part in parts for line in part.lines] == list(file.lines)
    assert max(map(diff_tokens, parts)) < MAX_BATCH_TOKENS * 1.01
    assert every == 1 or [hunk for part in parts for hunk in part.hunks] == list(file.hunks)


def test_every_changed_line_is_shown_once_and_every_batch_knows_the_whole_change(review, model):
    change = {"big.py": code("big", FULL * 2), "long.py": f"x = 1\ny = '{'z' * 3000}'\n" + code("y", 200)}
    result = review(change)
    added = [line for request in model.asked("find") for line in re.findall(r"^\+\d+\|(.*)$", request.prompt, re.M)]
    assert sorted(added) == sorted("".join(change.values()).splitlines())
    assert len(model.asked("find")) > 2
    assert all(f"- {path} (added" in request.prompt for request in model.requests for path in change)
    assert (result.verdict, result.coverage.reviewed) == ("pass", tuple(change))


def test_batches_run_side_by_side_once_the_first_has_cached_the_prefix(review, model):
    alone, together = [], threading.Barrier(2, timeout=PATIENCE)

    def first(request):
        time.sleep(0.3)  # room for another request to arrive too early
        alone.append(len(model.requests) == 1)

    def later(request):
        together.wait()

    model.on("find", first, later, later)
    assert review(files("a", "b", "c")).verdict == "pass"
    assert alone == [True]
    shared = len(model.requests[0].system) // 4
    assert [request.usage["cache_read_input_tokens"] > shared for request in model.asked("find")] == [False, True, True]


def test_only_the_batch_that_failed_is_asked_again_and_its_files_are_named(review, model):
    answers = {
        "a.py": report(bug_in("a.py")),
        "b.py": say('Here you are: {"findings": [{"title": "RAW OUTPUT", '),
        "c.py": report(bug_in("c.py", line="the last"), bug_in("c.py", quote="c_7 =", title="Unused", message="Drop")),
    }
    model.always("find", lambda request: answers[shown_files(request)[0]])
    result = review(files("a", "b", "c"))
    assert [sum(r.stage == "find" for r in requests_for(model, path)) for path in answers] == [1, 3, 1]
    assert sorted((found.file, found.line) for found in result.findings) == [("a.py", 426), ("c.py", 8), ("c.py", 426)]
    assert (result.verdict, [file.file for file in result.coverage.unread]) == ("incomplete", ["b.py"])
    assert "RAW OUTPUT" not in result.model_dump_json()


@pytest.mark.parametrize(
    "failure",
    [stopped("max_tokens", report()), call_with_json("report_findings", '{"findings": oops}'), http_error(400)],
    ids=["cut off", "not JSON", "refused"],
)
def test_a_first_batch_that_cannot_be_read_holds_up_no_other(review, model, failure):
    model.always("find", lambda request: failure if "a.py" in shown_files(request) else USUAL)
    result = review(files("a", "b"))
    assert (result.coverage.reviewed, result.verdict, result.interruption) == (("b.py",), "incomplete", None)


def test_a_file_is_unread_if_any_part_of_it_is(review, model):
    model.on("find", USUAL, http_error(400))
    result = review({"big.py": code("big", FULL + 100)})
    assert (result.coverage.reviewed, [file.file for file in result.coverage.unread]) == ((), ["big.py"])


def test_a_rejected_key_is_not_tried_again_for_each_batch(review, model):
    model.always("find", http_error(401))
    result = review(files("a", "b", "c"))
    assert (len(model.requests), len(result.coverage.unread), len(result.failures)) == (1, 3, 1)


def test_at_the_cap_the_riskiest_files_are_read_and_checked_and_the_rest_are_named(review, model):
    model.on("find", report(bug_in("login.py", severity="critical")).costing(output_tokens=6_000))
    result = review(files("a/test_cart", "b/test_till", "login"), max_dollars_per_review=0.3)
    assert result.coverage.reviewed == ("login.py",)
    assert {file.file for file in result.coverage.unread} == {"a/test_cart.py", "b/test_till.py"}
    assert [found.tags for found in result.findings] == [("critical-confirmed",)]
    assert (result.verdict, result.usage.dollars <= 0.3) == ("incomplete", True)
    assert "KEENEYE_MAX_DOLLARS_PER_REVIEW" in result.failures[0]


def test_a_batch_too_dear_for_the_cap_does_not_keep_a_cheap_one_from_being_read(review, model):
    result = review({"login.py": code("x", FULL - 50), "notes.md": code("y", 100)}, max_dollars_per_review=0.15)
    assert (result.coverage.reviewed, result.verdict) == (("notes.md",), "incomplete")


def test_a_finding_is_checked_against_the_batch_that_it_came_from(review, model):
    critical = bug_in("b.py", severity="critical")
    model.always("find", lambda request: report(critical) if "b.py" in shown_files(request) else report())
    review(files("a", "b"))
    [check] = model.asked("second-look")
    assert shown_files(check) == ["b.py"]
    assert check.usage["cache_read_input_tokens"] > 20 * check.usage["cache_creation_input_tokens"]


@pytest.mark.parametrize(("ruling", "left"), [(verdict("reject"), 1), (verdict("confirm"), 2), (http_error(400), 2)])
def test_the_small_model_says_whether_two_batches_found_one_problem(review, model, ruling, left):
    model.always("find", lambda request: report(bug_in(shown_files(request)[0])))
    model.on("meta-review", ruling)
    result = review(files("a", "b"))
    assert (len(result.findings), len(result.suppressed)) == (left, 2 - left)


def test_every_batch_adds_to_the_brief(review, model):
    def by_part(request):
        if "This is part 1 of 2" in request.prompt:
            return report(readFirst=key_files("plans.py", "tax.py", "fees.py"))
        return report(summary="The rates are constants.", departures=["No fee."], readFirst=key_files("rates.py"))

    def key_files(*paths):
        return [{"file": path, "reason": "Check the rounding."} for path in paths]

    model.always("find", by_part)
    change = {f"{name}.py": code(name, 15) for name in ("plans", "tax", "fees", "rates")}
    config = "overrides: [{paths: [rates.py], effort: quick}]"
    brief = review(change, config=config, intent=Intent(title="Add plans with a fee")).brief

    assert (brief.summary, brief.departures) == ("Adds instalment plans. The rates are constants.", ("No fee.",))
    assert [each.file for each in brief.read_first] == ["plans.py", "rates.py", "tax.py"]
