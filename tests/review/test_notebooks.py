"""A finding's line in a notebook that is not laid out as Jupyter does it."""

import pytest

from tests.review.pull import Pull
from tests.support.model import finding, report, verdict
from tests.support.notebooks import lines_with, notebook

PATH = "churn.ipynb"
SPLIT = 'train = frame["é"]'
BEFORE = (f"{SPLIT}\nshow(train)", "frame = load()\nfit(train)")
AFTER = (BEFORE[0], f"frame = load()\ncheck(frame)\ncheck(frame.index)\n{SPLIT}\nfit(train)")
LEAK = finding(file=PATH, line=8, quote=SPLIT, title="Trains on the test rows", suggestion="train = frame[:800]")


@pytest.mark.parametrize("style", [{"joined": True}, {"indent": None}])
def test_a_finding_has_the_files_line_and_follows_it_through_outputs_and_new_cells(tmp_path, model, style):
    def push(*cells, output=""):
        shown = pull.force_push({PATH: (text := notebook(*cells, output=output, **style))})
        assert [(each.line, each.suggestion) for each in pull.report.findings] == [
            (lines_with(text, "train = frame")[-1], None)
        ]
        return shown

    pull = Pull(tmp_path, model, {PATH: notebook(*BEFORE, **style)})
    model.on("find", report(LEAK), report())
    model.always("recheck", verdict("confirm", reason="It still does."))

    assert "PLOT" not in push(*AFTER, output="PLOT\n")
    assert not push(*AFTER, output="PLOT\n" * 30)
    push("import pandas\nimport numpy", *AFTER)
    if "indent" not in style:  # on one line, nothing tells the two equal lines apart
        assert f"{PATH}:11" in model.shown("recheck")
