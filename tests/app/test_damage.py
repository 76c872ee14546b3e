"""What git cannot show is never taken for code without a fault."""

import asyncio
import hashlib

import pytest

from tests.support.model import call, report
from tests.support.sample import BEFORE, BUGGY, CHANGE, CONFIG, FILE, bugs


def damage(folder, text=None):
    """The mirror's copy of one file's content, or all that it has."""
    blob = hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest() if text else ""
    paths = list(folder.glob(f"mirrors/*/objects/{blob[:2]}*/{blob[2:]}*"))
    assert paths
    for path in paths:
        path.unlink()
        path.write_bytes(b"damaged")


@pytest.mark.parametrize("replaced", [False, True])
async def test_a_mirror_that_is_damaged_during_a_review_hides_no_finding(
    worker, repo, github, model, tmp_path, replaced
):
    change, model.findings = bugs(1)
    slow, pull = github.hang("GET .*/status"), repo.open_pull(change)  # after the diff is read, and before the files
    reviewing = asyncio.create_task(worker.attempt("review"))
    await asyncio.to_thread(slow.wait_until_reached)
    damage(tmp_path)
    if replaced:  # by the next review that needs it
        repo.open_pull()
        await worker.attempt("review")
    slow.release()
    await reviewing
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"


async def test_a_damaged_file_in_the_mirror_is_fetched_again(worker, repo, tmp_path):
    repo.open_pull(draft=True)
    await worker.attempt("review")
    damage(tmp_path, BEFORE)
    pull = repo.open_pull(CHANGE | {"README.md": "# Plans\n"})
    await worker.attempt("review")
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"
    assert (len(pull.checks), len(pull.reviews), len(pull.threads)) == (1, 1, 1)


async def test_damage_that_the_models_tools_meet_is_no_answer_to_the_model(worker, repo, model, tmp_path):
    limits = "FEWEST_MONTHS = 0\n"
    repo.commit({"limits.txt": limits})

    def look(request):
        damage(tmp_path, limits)
        return call("read_file", path="limits.txt")

    model.on("find", look, report())
    pull = repo.open_pull()
    await worker.attempt("review")
    assert (pull.check.conclusion, len(model.asked("find"))) == (None, 1)

    await worker.attempt("review")
    assert pull.check.title == "No findings"


async def test_a_damaged_policy_file_does_not_bring_back_the_gate_before_it(worker, repo, tmp_path):
    gate = "fail_on: major\n"
    repo.commit({CONFIG: "fail_on: critical\n"})
    repo.open_pull({CONFIG: gate})
    await worker.attempt("review")
    repo.commit({CONFIG: gate})
    damage(tmp_path, gate)
    pull = repo.open_pull()
    await worker.attempt("review")
    await worker.attempt("review")

    assert pull.check.conclusion == "failure"


async def test_a_push_is_reviewed_though_the_head_before_it_is_damaged(worker, repo, tmp_path):
    harmless = BEFORE + "\nVAT = 19\n"
    pull = repo.open_pull({FILE: harmless})
    await worker.attempt("review")
    damage(tmp_path, harmless)
    pull.push(CHANGE)
    await worker.attempt("review")
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"


async def test_a_push_whose_own_diff_is_past_the_limit_is_read_from_the_pull_requests(worker, repo, model):
    pull = repo.open_pull({FILE: BEFORE + "\n" * 49_000})
    await worker.attempt("review")
    pull.push({FILE: BUGGY + "#\n" * 1500})
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"
