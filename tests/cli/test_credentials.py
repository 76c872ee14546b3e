"""Credentials and `keeneye review`."""

import pytest

from tests.support.credentials import made_up
from tests.support.model import call, report

GITHUB, KEY = made_up("github"), made_up("private-key")
PRIVATE = [".env", ".env.local", "prod.env", ".npmrc", "config/secrets.yaml", ".aws/credentials", "tls/server.key"]
PROGRAMS = [
    "secrets.py",
    "credentials/loader.py",
    ".env.example",
    ".github/workflows/secrets.yml",
    "secrets/Dockerfile",
]


def test_untracked_credentials_stay_on_the_machine_and_untracked_programs_are_read(keeneye, model):
    checkout = keeneye.branch(base={"CLAUDE.md": "Follow @notes.txt\n"})
    checkout.write(dict.fromkeys(PRIVATE, "split_due=opensesame\n") | {"notes.txt": f"opensesame\n{KEY.text}"})
    checkout.write(dict.fromkeys(PROGRAMS, "ready = True\n") | {"bin/secrets": "#!/bin/sh\nvault read\n"})
    reads = call("read_file", path=".env") + call("read_file", path="notes.txt") + call("search", pattern="opens.same")
    model.on("find", reads + call("list_files", path="tls"), report())
    coverage = keeneye.report("--policy", "worktree")["coverage"]

    assert {each["file"] for each in coverage["skipped"]} == {*PRIVATE, "notes.txt"}
    assert set(coverage["reviewed"]) >= {*PROGRAMS, "bin/secrets"}
    assert "opensesame" not in "".join(request.text for request in model.requests)


def test_a_dry_run_prints_exactly_what_is_sent(keeneye, model):
    keeneye.branch({"a.py": GITHUB.text, "a.go": "func a() {\n\tb() \n}\n"}).write({".env": "A=opensesame\n"})
    printed = keeneye("review", "--dry-run", exits=0).stdout
    keeneye("review", exits=0)
    body = model.asked("find")[0].body
    for block in (*body["system"], *body["messages"][0]["content"]):
        assert block["text"] in printed
    assert 'Client("[redacted]")' in printed
    assert GITHUB.secret not in printed


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_a_token_fails_the_gate_without_a_model_and_is_not_printed(keeneye, model, form):
    keeneye.branch({"a.py": GITHUB.text})
    printed = keeneye("review", "--no-model", "--fail-on", "critical", "--format", form, exits=1).output
    assert "Rotate and remove" in printed
    assert GITHUB.secret not in printed
    assert not model.requests
