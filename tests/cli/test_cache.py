"""An unchanged tree is paid for once."""

import gzip
import os
from pathlib import Path

import pytest

from bot.cli.review.cache import MAX_ENTRIES
from tests.support import sample
from tests.support.model import USUAL, call, finding, http_error
from tests.support.past import exported

GATE = "--fail-on", "major"


@pytest.fixture
def folder(keeneye):
    return Path(keeneye.env["KEENEYE_DATA_DIR"], "answers")


def test_a_repeat_is_free_and_follows_the_gate_and_ratings_until_it_is_asked_afresh(keeneye, model):
    model.on("find", call("read_file", path="README.md"), USUAL)
    keeneye.branch()
    first, events = keeneye.report(), exported(keeneye)
    again = keeneye.report(*GATE, exits=1, fresh=True)  # a new interpreter, whose sets have another order
    assert again["findings"] == first["findings"]
    assert [again["usage"][name] for name in ("calls", "dollars", "reused")] == [0, 0, first["usage"]["calls"]]
    assert exported(keeneye) == events

    keeneye("feedback", again["findings"][0]["id"], "wrong", exits=0)
    assert "$0.00 for 3 answers reused" in keeneye("review", *GATE, exits=0).stdout
    assert len(model.requests) == 3

    model.findings = [finding(severity="critical")]
    assert keeneye.report(*GATE, "--fresh", exits=1)["usage"]["reused"] == 0
    assert keeneye.report(*GATE, exits=1)["usage"]["calls"] == 0


def test_committing_is_free_but_other_guidance_or_a_reworded_message_asks_again(keeneye, model, tmp_path_factory):
    checkout = keeneye.branch({"notes.md": "Plans\n"})
    checkout.write(sample.CHANGE)
    keeneye.report()
    checkout.commit(message="Divide the sum")
    assert "has not read the newer commit messages" in keeneye("review", exits=0).stderr
    assert model.stages == ["find"]

    (policy := tmp_path_factory.mktemp("policy")).joinpath("REVIEW.md").write_text("Amounts are whole cents.")
    assert keeneye.report("--org-policy", policy)["usage"]["reused"] == 0
    assert "Divide the sum" in model.shown()
    checkout.git("commit", "--amend", "-m", "Divide the sum, never by zero")
    assert keeneye.report("--org-policy", policy)["usage"]["reused"] == 0


def test_a_failure_is_not_kept(keeneye, model, folder):
    model.findings = [finding(confidence=0.6)]
    model.on("sweep", http_error(400))
    model.on("meta-review", USUAL, call("report_verdicts", verdicts=[]))
    keeneye.branch()
    keeneye.report(exits=3)
    assert not folder.exists()
    assert keeneye.report()["verification"][0]["unchecked"] == 1
    report = keeneye.report()
    assert (report["verification"][0]["checked"], report["usage"]["calls"]) == (1, 1)


def test_a_fresh_review_that_fails_does_not_leave_the_old_pass_behind(keeneye, model):
    model.findings = []
    keeneye.branch()
    keeneye.report(*GATE)

    model.findings = [finding()]
    model.on("sweep", http_error(400))
    assert keeneye.report(*GATE, "--fresh", exits=1)["failures"]
    assert keeneye.report(*GATE, exits=1)["usage"]["reused"] == 0


def test_the_cache_is_private_bounded_and_survives_damage(keeneye, folder):
    keeneye.branch()
    keeneye.report()
    [file] = folder.iterdir()
    assert [path.stat().st_mode & 0o777 for path in (folder.parent, folder, file)] == [0o700, 0o700, 0o600]
    file.write_bytes(file.read_bytes()[:-20])
    for number in range(MAX_ENTRIES):
        (old := folder / f"{number}.json.gz").touch()
        os.utime(old, (number, number))

    assert keeneye.report()["usage"]["reused"] == 0
    assert (len(list(folder.iterdir())), (folder / "0.json.gz").exists()) == (MAX_ENTRIES, False)
    assert b"ZeroDivisionError" in gzip.decompress(file.read_bytes())


@pytest.mark.first_run
def test_a_cache_that_cannot_be_written_costs_a_warning(keeneye, folder):
    folder.parent.mkdir()
    folder.touch()
    keeneye.branch()
    assert "were not kept" in keeneye("review", *GATE, exits=1).stderr


def test_answers_that_quote_a_password_are_not_kept(keeneye, model, folder):
    line = 'password = "opensesame"'
    model.findings = [finding(file="db.py", line=1, quote=line, cue="db.py", category="security")]
    keeneye.branch({"db.py": f"{line}\n"})
    assert keeneye.report()["findings"]
    assert not folder.exists()
