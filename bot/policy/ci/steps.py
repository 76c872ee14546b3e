"""The tools that the steps of a job run."""

from collections.abc import Iterator
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.commands import follow
from bot.policy.ci.data import dig, items, mapping, string
from bot.policy.ci.expressions import Contexts, holds, interpolate
from bot.policy.ci.repository import resolve
from bot.policy.ci.services import codeql
from bot.policy.ci.shell import commands_in
from bot.policy.ci.tools import Use

MAX_NESTING = 5

_SHELL_OPTIONS = {"": "-e", "sh": "-e", "bash": "-eo pipefail", "pwsh": "", "powershell": "", "cmd": ""}
_ACTIONS = {  # what each runs, as a script whose variables are the action's inputs
    "astral-sh/ruff-action": "ruff ${args:-check} ${src:-.}",
    "chartboost/ruff-action": "ruff ${args:-check} ${src:-.}",
    "psf/black": "black ${options:---check} ${src:-.}",
    "jakebailey/pyright-action": "cd ${working_directory:-.}; pyright -p ${project:-.} ${extra_args:-}",
    "pre-commit/action": "pre-commit run ${extra_args:---all-files}",
    "j178/prek-action": "[ ${install_only:-false} = true ] || prek run ${extra_args:---all-files}",
    "golangci/golangci-lint-action": (
        "cd ${working_directory:-.}; [ ${install_only:-false} = true ] || golangci-lint run ${args:-}"
    ),
    "dominikh/staticcheck-action": "cd ${working_directory:-.}; staticcheck ./...",
    "golang/govulncheck-action": "cd ${work_dir:-.}; govulncheck ${go_package:-./...}",
    "securego/gosec": "gosec ${args:-}",
    "actions-rs/cargo": "cargo $command ${args:-}",
    "actions-rs/clippy-check": "cargo clippy ${args:-}",
    "embarkstudios/cargo-deny-action": "cargo deny",
    "rustsec/audit-check": "cargo audit",
    "bufbuild/buf-lint-action": "buf lint ${input:-.}",
    "ludeeus/action-shellcheck": "shellcheck ${scandir:-.} --exclude=${ignore_paths:-}",
    "semgrep/semgrep-action": "semgrep",
    "aquasecurity/trivy-action": "[ ${scan_type:-image} = image ] || trivy",
    "codecov/codecov-action": "codecov",
    "coverallsapp/github-action": "coveralls",
}


def uses_in(steps: object, job: Call, contexts: Contexts, defaults: dict[str, Any], depth: int = 0) -> Iterator[Use]:
    """`defaults` are the job's `defaults.run`."""
    for step in map(mapping, items(steps)):
        job.repo.spend()
        call = job.setting(variables(step.get("env"), {**contexts, "env": job.env}))
        here = {**contexts, "env": call.env}
        if _checks_out_other_code(step, here):
            return
        if not counts(step, here) or depth > MAX_NESTING:
            continue
        if "run" in step:
            yield from _run(defaults | step, call, here)
        elif "parallel" in step:
            yield from uses_in(step["parallel"], call, contexts, defaults, depth + 1)
        else:
            yield from _action(step, call, here, depth)


def counts(step: dict[str, Any], contexts: Contexts) -> bool:
    return holds(step.get("if"), contexts) is True and not may_fail(step, contexts)


def may_fail(step_or_job: dict[str, Any], contexts: Contexts) -> bool:
    return holds(step_or_job.get("continue-on-error") or False, contexts) is not False


def variables(written: object, contexts: Contexts) -> dict[str, str]:
    return {name: interpolate(value, contexts) for name, value in mapping(written).items()}


def _checks_out_other_code(step: dict[str, Any], contexts: Contexts) -> bool:
    if not string(step.get("uses")).startswith("actions/checkout@") or dig(step, "with", "path"):
        return False
    source = string(dig(step, "with", "repository")) + string(dig(step, "with", "ref"))
    of_this_change = any(word in source for word in ("head", "github.sha", "github.ref", "github.repository", "pull/"))
    return bool(interpolate(source, contexts)) and not of_this_change and holds(step.get("if"), contexts) is not False


def _run(step: dict[str, Any], call: Call, contexts: Contexts) -> Iterator[Use]:
    shell = interpolate(step.get("shell"), contexts) or ("pwsh" if call.env.get("RUNNER_OS") == "Windows" else "")
    options = shell if shell.startswith(("bash ", "sh ")) else _SHELL_OPTIONS.get(shell)
    if options is not None:
        place = call.within(interpolate(step.get("working-directory"), contexts))
        for command in commands_in(interpolate(step["run"], contexts), place, options.split()):
            yield from follow(command)


def _action(step: dict[str, Any], call: Call, contexts: Contexts, depth: int) -> Iterator[Use]:
    action, inputs = string(step.get("uses")).partition("@")[0], variables(step.get("with"), contexts)
    if action.startswith("./"):
        path = call.repo.first(resolve("", action), "action.yml", "action.yaml")
        definition = {} if call.repo.edited(path) else call.repo.data(path)
        usual = {name: dig(about, "default") for name, about in mapping(definition.get("inputs")).items()}
        inner = {**contexts, "inputs": variables(usual, contexts) | inputs}
        yield from uses_in(dig(definition, "runs", "steps"), call, inner, {}, depth + 1)
    elif action == "github/codeql-action/init":
        yield codeql(call.repo, inputs.get("languages", ""))
    elif script := _ACTIONS.get(action.lower()):
        given = {name.replace("-", "_"): value for name, value in inputs.items()}
        for command in commands_in(script, call.setting(given), ["-e"]):
            yield from follow(command)
