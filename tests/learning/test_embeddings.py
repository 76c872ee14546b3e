"""With the real model, which the first run downloads."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from bot.learning.embeddings import Embedder, shared_embedder
from bot.learning.examples import Candidate
from bot.learning.learned import Learned
from tests.learning.history import BUG, NIT, rated

MODEL = "Xenova/all-MiniLM-L6-v2"
NITS = ["Misspelled word in comment", "Spelling mistake in docstring", "Fix spelling of variable"]
BUGS = [BUG, "Connection leaks on timeout", "Race between two writers", "Loop skips last row"]


def new(message, **changes):
    return Candidate("design", 0.9, "minor", message, ".py")._replace(**changes)


def taught(model, noise=NITS, useful=BUGS):
    cases = [rated("noise", day=day, message=each)[0] for day, each in enumerate(noise)]
    cases += [rated("useful", message=each)[0] for each in useful]
    return replace(Learned.of({}, cases), embedder=shared_embedder(model))


def test_the_model_knows_a_nit_that_shares_no_word_with_those_voted_down():
    typo, bug = new("Typo: wrong letter"), new("Deadlock when both locks are held")
    assert taught(None).judge([typo, bug]) == [None, None]
    assert {each.message for each in taught(MODEL).objection(typo).resembles} == set(NITS)
    assert not taught(MODEL).objection(bug)


def test_the_guards_hold_with_the_model():
    assert taught(MODEL, [NIT] * 3, []).objection(new(NIT))
    assert not taught(MODEL, [NIT] * 2, []).objection(new(NIT))
    assert not taught(MODEL, [NIT] * 3, []).objection(new(BUG))
    assert not taught(MODEL, [NIT] * 3, []).objection(new(NIT, severity="critical"))


def test_two_new_votes_undo_a_lesson_with_the_model():
    lessons = Learned.of({}, rated("noise", 50) + rated("useful", 2, day=1))
    assert not replace(lessons, embedder=shared_embedder(MODEL)).objection(new(NIT))


@pytest.mark.parametrize("text", ["", " ", "\ud83d", "語" * 10_000], ids=["empty", "blank", "surrogate", "long"])
def test_odd_text_is_like_nothing(text):
    assert not taught(MODEL).objection(new(text, explanation=text))


def test_findings_blanked_by_retention_are_not_alike():
    assert not taught(MODEL, [""] * 5).objection(new(""))


def test_the_model_loads_from_a_folder(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (tmp_path / name).write_bytes(Path(hf_hub_download(MODEL, name)).read_bytes())
    findings = [new(each) for each in NITS]
    from_folder, from_hub = (shared_embedder(each).index(findings) for each in (str(tmp_path), MODEL))
    assert from_folder.similarities(new("Typo")) == from_hub.similarities(new("Typo"))
    assert min(from_folder.similarities(new("Typo"))) > 0


def test_a_model_that_cannot_be_loaded_warns_once_and_leaves_the_words(tmp_path, caplog):
    for _ in range(2):
        assert taught(str(tmp_path), [NIT] * 3).objection(new(NIT))
    [warning] = caplog.messages
    assert "KEENEYE_EMBEDDING_MODEL" in warning
    assert "tokenizer.json" in warning


def test_no_model_is_loaded_until_the_rule_has_ratings(tmp_path, caplog):
    lessons = replace(Learned.of({}, rated("noise", 3)), embedder=Embedder(str(tmp_path)))
    assert lessons.judge([new(NIT, rule_id="lint")]) == [None]
    assert not caplog.messages


def test_a_team_without_ratings_pays_for_no_slow_import():
    code = "import sys, bot.learning.learned; print({'numpy', 'onnxruntime'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
