"""The table in the docs follows from the published results."""

import json
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("run", ["pilot", "pilot-holdout"])
def test_the_report_reproduces_the_pilots_table(keeneye, tmp_path, run):
    folder = shutil.copytree(ROOT / "evals/runs" / run, tmp_path / run)
    report = json.loads(keeneye("eval", "report", folder, "--format", "json", exits=0).stdout)

    assert [summary["setting"] for summary in report["settings"]] == ["default", "bare"]
    for summary in report["settings"]:
        rows = [
            row for row in report["cases"] if row["setting"] == summary["setting"] and "repaired" not in row["case"]
        ]
        located, defects, unsupported = (sum(row[key] for row in rows) for key in ("located", "defects", "unsupported"))
        lost = sum(stage["defectsLost"] for stage in summary["removed"])
        assert (
            f"| `{run}` | `{summary['setting']}` | {located} of {defects} | {lost:g} | {unsupported} "
            f"| {summary['scores']['noise']['value']:.2f} | ${summary['dollars']['median']:.3f} |"
        ) in (ROOT / "docs/evaluation.md").read_text()
