"""The documented workflow and shell completion, run by a real shell."""

import json
import re
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.cli import EXECUTABLE
from tests.support.sample import finding

ROOT = Path(__file__).parents[2]


def bash(script, cwd, env):
    return subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, input="", capture_output=True, text=True)


def test_the_workflow_gates_by_the_default_branch_and_uploads_only_a_complete_review(
    keeneye, executable, tmp_path_factory
):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/github-actions.md").read_text(), re.S)[1]
    workflow = YAML(typ="safe").load(text)
    steps = workflow["jobs"]["review"]["steps"]
    [review] = [step for step in steps if "secrets." in str(step)]
    assert workflow["on"] == "pull_request"
    assert not any("${{" in step.get("run", "") for step in steps)

    keeneye.branch(config="fail_on: minor\n").commit({".github/keeneye.yaml": "fail_on: never\n"})
    workspace = tmp_path_factory.mktemp("workspace")
    subprocess.run(["git", "clone", "--quiet", keeneye.cwd, workspace / steps[0]["with"]["path"]], check=True)
    (workspace / "keeneye/scripts").mkdir(parents=True)
    (workspace / "keeneye/scripts/run").symlink_to(executable)  # as it behaves once installed
    sarif, env = workspace / steps[-1]["with"]["sarif_file"], keeneye.env | {"DEFAULT_BRANCH": "main"}
    summary = env["GITHUB_STEP_SUMMARY"] = workspace / "summary.md"

    done = bash(review["run"], workspace, env | {"GITHUB_BASE_REF": "main"})
    assert done.returncode == 1, done.stderr
    [result] = json.loads(sarif.read_text())["runs"][0]["results"]
    assert (workspace / "change" / result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).is_file()
    assert finding()["title"] in summary.read_text()

    as_a_fork = {"GITHUB_BASE_REF": "main", "ANTHROPIC_API_KEY": ""}
    assert "if" not in workflow["jobs"]["review"]  # GitHub counts a skipped job as passed
    assert bash(review["run"], workspace, env | as_a_fork).returncode == 3
    assert not sarif.exists()
    assert re.findall("## Keeneye: (.*)", summary.read_text()) == ["fail", "incomplete"]

    assert bash(review["run"], workspace, env | {"GITHUB_BASE_REF": "deleted"}).returncode == 2
    assert not sarif.exists()


def test_a_summary_that_cannot_be_written_costs_neither_the_result_nor_its_exit_code(keeneye):
    keeneye.branch()
    done = keeneye("review", "--format", "json", "--fail-on", "major", "--summary", "absent/summary.md", exits=1)
    assert len(done.json["findings"]) == 1
    assert "could not be written to absent/summary.md" in done.stderr


def test_bash_completes_commands_options_and_choices(keeneye):
    script = """
        eval "$(keeneye --show-completion)"
        tab() { COMP_WORDS=(keeneye "$@"); COMP_CWORD=$#; _keeneye_completion keeneye; echo "${COMPREPLY[*]}"; }
        tab rev; tab review --fo; tab review --format s
    """
    done = bash(script, keeneye.cwd, keeneye.env | {"PATH": f"{EXECUTABLE.parent}:{keeneye.env['PATH']}"})

    assert done.stdout.split() == ["review", "--format", "sarif"], done.stderr
