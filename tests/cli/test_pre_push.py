"""`keeneye pre-push`, as git and pre-commit call it."""

import subprocess

import pytest

from tests.support import sample
from tests.support.model import http_error
from tests.support.repos import BareRepo, Executable

ZERO = "0" * 40
HOOK = "pre-push", "--fail-on", "major"


@pytest.fixture
def checkout(keeneye, tmp_path_factory):
    checkout = keeneye.branch()
    checkout.git("remote", "add", "origin", str(BareRepo(tmp_path_factory.mktemp("origin")).path))
    checkout.git("push", "origin", "main")
    return checkout


def pushing(checkout, *refs):
    return "".join(f"{ref} {checkout.sha(ref)} {ref} {ZERO}\n" for ref in refs)


def test_git_pushes_a_branch_once_its_finding_is_rated_wrong(keeneye, executable, checkout, model):
    checkout.write({".git/hooks/pre-push": Executable(f'#!/bin/sh\nexec {executable} {" ".join(HOOK)} "$@"\n')})

    def push():
        command = ["git", "push", "origin", "topic"]
        return subprocess.run(command, cwd=checkout.path, env=keeneye.env, capture_output=True, text=True)

    [found] = keeneye.report()["findings"]
    checkout.switch("main")
    stopped = push()
    assert (stopped.returncode, "refs/heads/topic has a finding" in stopped.stderr) == (1, True)
    keeneye("feedback", found["id"], "wrong", exits=0)
    assert (push().returncode, model.stages) == (0, ["find"])


def test_each_new_commit_is_reviewed_once_and_the_working_tree_is_not(keeneye, checkout, model):
    checkout.git("tag", "-a", "-m", "Old", "v1", "main")
    checkout.git("tag", "v2", "topic")
    checkout.switch("main")
    checkout.commit({"notes.py": "unpushed = 1\n"})
    checkout.write({"draft.py": "uncommitted = 1\n"})
    refs = pushing(checkout, "refs/tags/v1", "refs/tags/v2", "refs/heads/main", "refs/heads/topic")
    done = keeneye(*HOOK, stdin=f"(delete) {ZERO} refs/heads/old {checkout.sha()}\n{refs}", exits=1)

    assert (done.stderr.count("brings no new code"), done.stderr.count("stopped the push")) == (2, 1)
    assert (model.stages, "unpushed" in model.shown(), "uncommitted =" in model.shown()) == (["find"] * 2, True, False)


def test_an_outage_stops_the_push_without_a_gate_and_says_how_to_push_anyway(keeneye, checkout, model):
    model.always("find", http_error(529, headers={"retry-after": "3600"}))
    env = {"PRE_COMMIT_LOCAL_BRANCH": "HEAD", "PRE_COMMIT_TO_REF": checkout.sha()}
    done = keeneye("pre-push", env=env, exits=3)
    assert all(part in done.output for part in ("is not answering", sample.FILE, "not fully reviewed", "--no-verify"))
    assert "PASS" not in done.output


def test_with_nothing_on_the_remote_to_compare_with_nothing_passes(keeneye):
    checkout = keeneye.branch()
    done = keeneye("pre-push", stdin=pushing(checkout, "refs/heads/main"), exits=2)
    assert all(part in done.stderr for part in ("No default branch of origin", "--no-verify"))
    assert "`keeneye review`" in keeneye("pre-push", stdin="topic\n", exits=2).stderr
