"""The table in the docs follows from the published results, and results of the first release still open."""

import json
import shutil
from pathlib import Path

from bot.evaluation.results import TrialResult

ROOT = Path(__file__).parents[2]


def report_on(keeneye, folder):
    return json.loads(keeneye("eval", "report", folder, "--format", "json", exits=0).stdout)


def test_the_report_reproduces_the_pilots_table(keeneye, tmp_path):
    report = report_on(keeneye, shutil.copytree(ROOT / "evals/runs/pilot", tmp_path / "pilot"))

    [summary] = report["settings"]
    located, defects = (sum(row[key] for row in report["cases"]) for key in ("located", "defects"))
    lost = sum(stage["defectsLost"] for stage in summary["removed"])
    noise, unsupported = (summary["scores"][name]["value"] for name in ("noise", "unsupported"))
    assert (
        f"| {located} of {defects} | {lost:g} | {noise:.2f} | {unsupported:.1f} | ${summary['dollars']['median']:.2f} |"
    ) in (ROOT / "evals/README.md").read_text()


def test_a_repeat_that_an_older_result_files_under_ground_counts_under_repeats():
    saved = json.loads(Path(__file__).with_name("first-release-result.json").read_text())
    saved["findings"][0] |= {"removedBy": "ground", "merged": True}

    assert TrialResult.model_validate(saved).findings[0].stage == "repeats"


def test_a_result_of_the_first_release_is_reported(keeneye, tmp_path):
    (results := tmp_path / "run/results").mkdir(parents=True)
    saved = Path(__file__).with_name("first-release-result.json")
    shutil.copy(saved, results / "httpx-248aa580-introduced.default.1.json")

    [row] = report_on(keeneye, results.parent)["cases"]

    assert (row["located"], row["findings"], row["unsupported"]) == (1, 3, 0)
