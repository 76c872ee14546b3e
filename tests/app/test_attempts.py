"""What one attempt at a job leaves behind, and what the next makes of it."""

import asyncio
import math
import os
import shutil
import time

import pytest
from sqlalchemy import select, text, update

from bot.domain.events import EventType, Vote
from bot.lifecycle.decisions import Commanded, Reacted
from bot.store import event_log, findings, queue, rate_limits, tables
from tests.support.cases import stored_cases
from tests.support.model import finding, report, verdict
from tests.support.sample import BUGGY, CHANGE, CONFIG, FILE, FIX, bugs
from tests.support.waiting import until
from workers.runtime.runner import MAX_FAILURES

POST_REVIEW = "POST .*/reviews"
PATCH_CHECK = "PATCH .*/check-runs/.*"


async def votes(worker):
    async with worker.db.read() as tx:
        return [it.payload["verdict"] async for it in event_log.read(tx) if it.type is EventType.FEEDBACK_RECEIVED]


async def fail_until_one_try_is_left(worker):
    """The review's first attempt fails, and counts for the like ones that would follow."""
    await worker.attempt("review")
    async with worker.db.write() as tx:
        await tx.execute(update(tables.jobs).where(tables.jobs.c.failures == 1).values(failures=MAX_FAILURES - 1))


async def restart_while_github_is_writing(worker, github, kind, write, look):
    """GitHub carries the write out only after the next attempt has looked for it once."""
    writing = github.hang(write)
    first = asyncio.create_task(worker.attempt(kind))
    await asyncio.to_thread(writing.wait_until_reached)
    first.cancel()
    await asyncio.wait([first])
    looks = len(github.calls_to(look))
    second = asyncio.create_task(worker.attempt(kind))
    await asyncio.to_thread(until, lambda: any(call.status for call in github.calls_to(look)[looks:]), "a look")
    writing.release()
    await second


# Writes that were not answered


@pytest.mark.parametrize("meanwhile", ["merge", "convert_to_draft"])
async def test_a_vote_counts_on_a_review_that_was_not_acknowledged_and_has_no_successor(
    worker, repo, github, meanwhile
):
    github.drop_answer(POST_REVIEW)
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.push({})
    getattr(pull, meanwhile)()
    await worker.attempt("review")
    pull.threads[0].react("👎")
    await worker.attempt("poll")

    assert await votes(worker) == ["noise"]
    assert not github.running_checks


async def test_a_finding_that_missed_the_second_try_is_not_taken_for_posted(worker, repo, github, model):
    other_file, other_finding = bugs(
        1, message="It can be 0.", evidence={"codePathTraced": "Nothing sets it.", "failureScenario": "It is 0."}
    )
    model.findings += other_finding
    github.fail(POST_REVIEW, 502)
    pull = repo.open_pull(CHANGE | other_file)
    await worker.attempt("review")
    model.on("find", report())
    model.on("recheck", verdict("reject", quote="return due // max(months, 1)", quoteFile=FILE))
    pull.push(FIX)
    await worker.attempt("review")
    assert [thread.path for thread in pull.threads] == [*other_file]

    pull.push(CHANGE)
    await worker.attempt("review")
    assert [thread.path for thread in pull.threads] == [*other_file, FILE]


async def test_a_reply_that_github_is_still_creating_is_not_posted_again(worker, repo, github):
    pull = repo.open_pull()
    pull.comment("/keeneye help")
    await restart_while_github_is_writing(worker, github, "command", "POST .*/comments", "GET .*/comments")

    assert len(pull.replies) == len(github.calls_to("POST .*/comments")) == 1


async def test_a_merge_groups_check_that_github_is_still_creating_is_not_made_again(worker, repo, github):
    group = repo.open_pull().enter_merge_queue()
    await restart_while_github_is_writing(worker, github, "merge-group", "POST .*/check-runs", "GET .*/check-runs")

    assert (repo.check_on(group).conclusion, len(github.calls_to("POST .*/check-runs"))) == ("skipped", 1)


async def test_a_verdict_that_lands_late_does_not_overwrite_the_news_that_the_job_gave_up(worker, repo, github):
    pull = repo.open_pull()
    github.fail(PATCH_CHECK, 502)
    await fail_until_one_try_is_left(worker)
    github.perform_late(PATCH_CHECK, seconds=0.4)
    await worker.attempt("review")
    await asyncio.sleep(0.5)  # also longer than a poll, after which the review goes on
    await worker.attempt("review")

    assert [check.title for check in pull.checks] == ["Review incomplete; 1 major finding", "1 major finding"]


async def test_a_verdict_that_a_stopped_worker_sent_does_not_overwrite_that_news_either(worker, repo, github):
    pull = repo.open_pull()
    github.fail(PATCH_CHECK, 502)
    await fail_until_one_try_is_left(worker)
    writing, stopped = github.hang(PATCH_CHECK), asyncio.create_task(worker.attempt("review"))
    await asyncio.to_thread(writing.wait_until_reached)
    stopped.cancel()
    await asyncio.wait([stopped])
    outage, fetches = github.fail("git", 502, times=math.inf), len(github.calls_to("git"))
    giving_up = asyncio.create_task(worker.attempt("review"))
    await asyncio.to_thread(until, lambda: github.calls_to("git")[fetches:], "the fetch that fails")
    await asyncio.sleep(0.4)
    writing.release()
    await giving_up
    outage.end()
    await asyncio.sleep(0.5)
    await worker.attempt("review")

    assert [check.title for check in pull.checks] == ["Review incomplete; 1 major finding", "1 major finding"]


async def test_a_finding_that_turned_critical_is_told_once_though_a_push_comes_first(worker, repo, github, model):
    model.on("find", report(finding(severity="minor")), report(finding(severity="critical")))
    pull = repo.open_pull()
    await worker.attempt("review")
    github.drop_answer("POST .*/replies")
    pull.push({FILE: BUGGY + "\n\nVAT = 19\n"})
    await worker.attempt("review")
    pull.push({})
    await worker.attempt("review")

    assert (pull.check.title, len(pull.threads[0].replies)) == ("1 critical finding", 1)


async def test_a_comment_stops_saying_fixed_when_the_fix_is_undone_before_the_retry(worker, repo, github, model):
    pull = repo.open_pull()
    await worker.attempt("review")
    model.on("find", report())
    model.on("recheck", verdict("reject", quote="return due // max(months, 1)", quoteFile=FILE))
    github.drop_answer("PATCH .*/pulls/comments/.*")
    pull.push(FIX)
    await worker.attempt("review")
    assert "Fixed" in pull.threads[0].body

    pull.push(CHANGE)
    await worker.attempt("review")
    assert (pull.check.title, "Fixed" in pull.threads[0].body) == ("1 major finding", False)


async def test_the_copy_of_a_hidden_check_is_made_once(worker, repo, github):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    twin = pull.open_draft_twin()
    await worker.attempt("review")
    twin.close()
    await worker.attempt("review")
    github.drop_answer("POST .*/check-runs")
    await worker.attempt("refresh")
    await worker.attempt("refresh")

    assert [check.conclusion for check in pull.checks] == ["failure"] * 3


# Other crash points


async def test_a_reopening_that_is_broken_off_still_closes_the_gate_that_a_draft_hides(worker, repo, github):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.close()
    pull.open_draft_twin()
    await worker.attempt("review")
    await worker.attempt("refresh")
    pull.reopen()

    async with worker.db.write() as tx:
        refuse = "WHEN new.kind = 'refresh' BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
        await tx.execute(text(f"CREATE TRIGGER no_room BEFORE INSERT ON jobs {refuse}"))
    await worker.attempt("review")
    async with worker.db.write() as tx:
        await tx.execute(text("DROP TRIGGER no_room"))
    assert pull.check.conclusion == "action_required"
    await worker.attempt("review")
    await worker.attempt("refresh")

    assert pull.check.conclusion == "failure"


async def test_a_command_that_is_run_again_does_not_undo_what_its_author_did_since(worker, repo):
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.threads[0].reply("/keeneye wrong")
    await worker.attempt("command")
    async with worker.db.write() as tx:  # as if the worker had died just before it ended the job
        await tx.execute(update(tables.jobs).where(tables.jobs.c.kind == "command").values(state=queue.JobState.QUEUED))
    pull.threads[0].react("👍")
    await worker.attempt("poll")
    await worker.attempt("command")

    assert await votes(worker) == ["wrong", "useful"]


async def test_a_command_in_a_thread_is_not_taken_for_one_in_the_conversation_with_the_same_id(worker, repo):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    earlier = pull.comment("/keeneye override It is urgent.")
    await worker.attempt("command")
    assert await worker.waiting("refresh")
    later = pull.threads[0].add_reply("/keeneye wrong", earlier.author)
    later.id = earlier.id  # GitHub numbers the two kinds of comment separately
    later.announce("created")
    await worker.attempt("command")

    assert await votes(worker) == ["wrong"]


async def test_a_voter_who_takes_a_new_login_is_still_one_person(worker, repo):
    repo.open_pull()
    await worker.attempt("review")
    async with worker.db.write() as tx:
        thread = await tx.scalar(select(tables.threads.c.id))
        await findings.record_decision(tx, thread, "U_1", "maria", Reacted(Vote.USEFUL, None))
        await findings.record_decision(tx, thread, "U_1", "maria-k", Reacted(Vote.NOISE, None))
        await findings.record_decision(tx, thread, "U_1", "maria-kovac", Commanded("wrong", "", None))
        [case] = await stored_cases(tx, repo.full_name)

    assert [vote.verdict for vote in case.standing_votes] == [Vote.WRONG]


# GitHub's limits


async def test_a_rate_limit_that_a_job_shrugs_off_holds_back_its_next_write(worker, repo, github):
    github.fail("POST .*/reactions", 403, headers={"retry-after": "1"})
    pull = repo.open_pull()
    pull.comment("/keeneye help")
    await worker.attempt("command")

    [refused], [replied] = github.calls_to("POST .*/reactions"), github.calls_to("POST .*/comments")
    assert (len(pull.replies), replied.arrived - refused.arrived >= 1) == (1, True)
    async with worker.db.read() as tx:
        assert await rate_limits.blocked_for(tx, repo.installation.id) == 0


async def test_a_write_that_is_waiting_its_turn_heeds_a_rate_limit_that_begins_meanwhile(worker, repo, github):
    async def booked():
        async with worker.db.read() as tx:
            return await tx.scalar(select(tables.write_buckets.c.full_at))

    repo.open_pull().enter_merge_queue()
    async with worker.db.write() as tx:  # as other workers would
        while await rate_limits.reserve_write(tx, repo.installation.id, rate_limits.WRITES, max_wait=60) < 1:
            pass
    before, answering = await booked(), asyncio.create_task(worker.attempt("merge-group"))
    while await booked() == before:  # noqa: ASYNC110 (the database has no event to wait for)
        await asyncio.sleep(0.01)
    ends = time.monotonic() + 2.5
    async with worker.db.write() as tx:
        await rate_limits.block(tx, repo.installation.id, 2.5)
    await answering

    assert github.calls_to("POST .*/check-runs")[0].arrived >= ends


async def test_a_running_review_does_not_ask_about_a_push_during_a_rate_limit(worker, repo, github, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    reviewing = asyncio.create_task(worker.attempt("review"))
    await asyncio.to_thread(slow.wait_until_reached)
    async with worker.db.write() as tx:
        await rate_limits.block(tx, repo.installation.id, 600)
    calls = len(github.calls)
    pull.push({})
    await worker.receive()
    await asyncio.wait([reviewing], timeout=2)
    reviewing.cancel()
    await asyncio.wait([reviewing])

    assert github.calls[calls:] == []


# Jobs that cannot succeed


async def test_a_job_that_gives_up_tells_the_newest_head_and_not_one_that_it_took_over(worker, repo, github):
    github.fail("GET .*/status", 502, times=3)
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.push({"a.py": "A = 1\n"})
    github.fail(r"GET .*/pulls/\d+", 403)
    await worker.attempt("review")

    assert (pull.check.title, github.running_checks) == ("Review incomplete", [])


async def test_a_job_that_gives_up_leaves_a_newer_head_to_its_own_job(worker, repo, github):
    github.fail(POST_REVIEW, 403)
    pull, reviewing = repo.open_pull(), asyncio.create_task(worker.attempt("review"))
    await asyncio.to_thread(until, lambda: github.calls_to(POST_REVIEW), "the refusal")
    pull.push({"a.py": "A = 1\n"})
    await reviewing
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"


async def test_a_review_that_keeps_killing_its_worker_ends_with_that_reason(worker, repo, model):
    pull = repo.open_pull()
    for _ in range(MAX_FAILURES):
        [ticket] = await worker.waiting("review")
        async with worker.db.write() as tx:
            await queue.claim(tx, ticket, lease=-1)
            await queue.requeue_abandoned(tx)
    await worker.attempt("review")

    assert (pull.check.title, model.stages) == ("Review incomplete", [])
    assert queue.ABANDONED in pull.check.summary


async def test_an_error_of_its_own_ends_the_check_after_a_rate_limit_and_frees_the_pull(worker, repo, github, caplog):
    nonsense = github.fail("GET .*/status", 200, body={}, times=math.inf)
    pull = repo.open_pull()
    for _ in range(MAX_FAILURES - 1):
        await worker.attempt("review")
    github.fail(PATCH_CHECK, 403, headers={"retry-after": "1"})
    await worker.attempt("review")
    assert (pull.check.conclusion, "could not report" in caplog.text) == (None, False)

    await asyncio.sleep(1.1)
    await worker.attempt("review")
    assert "an error of its own" in pull.check.summary
    assert await worker.waiting("review") == []

    nonsense.end()
    pull.check.rerun()
    await worker.attempt("rerun")
    await worker.attempt("review")
    assert pull.check.title == "1 major finding"


async def test_a_disk_that_stays_full_is_named_and_the_review_goes_on_once_there_is_room(
    worker, repo, tmp_path, monkeypatch
):
    full = tmp_path / "git"
    full.write_text(
        '#!/bin/sh\nif [ "$1" = fetch ]; then echo "fatal: write error: No space left on device" >&2; exit 128; fi\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    full.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    pull = repo.open_pull()
    await fail_until_one_try_is_left(worker)
    await worker.attempt("review")
    assert "must make room on it" in pull.check.summary

    full.unlink()
    await asyncio.sleep(0.3)  # the first resumption comes after a poll
    await worker.attempt("review")
    assert (pull.check.title, len(pull.reviews)) == ("1 major finding", 1)
