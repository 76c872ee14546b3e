"""The jobs of GitHub Actions workflows: one for each check that they would report."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from bot.policy.ci.call import Call
from bot.policy.ci.data import dig, mapping, string, strings
from bot.policy.ci.expressions import Contexts, holds, interpolate, value_of
from bot.policy.ci.matrix import Leg, check_names, legs
from bot.policy.ci.repository import ROOT, Repository, TooComplexError, resolve
from bot.policy.ci.steps import may_fail, uses_in, variables
from bot.policy.ci.tools import Use
from bot.policy.ci.triggers import OTHER_EVENTS, Runs, triggered

MAX_WORKFLOWS = 100
MAX_JOBS = 2000
MAX_NESTING = 4

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_ENVIRONMENT = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ROOT}
_SYSTEMS = {"ubuntu": "Linux", "windows": "Windows", "macos": "macOS"}


@dataclass(frozen=True, slots=True)
class Job:
    origin: str
    """The same for all legs of one matrix."""
    names: tuple[str, ...]
    """What its check may be called, the likeliest first. They may have unknown parts."""
    runs: Runs
    steps: object
    start: Call
    contexts: Contexts
    defaults: dict[str, Any]

    def uses(self) -> Iterator[Use]:
        return uses_in(self.steps, self.start, self.contexts, self.defaults)


@dataclass(frozen=True, slots=True)
class _Caller:
    """What a workflow inherits: from the event, or from the job that reuses it."""

    origin: str
    runs: Runs
    contexts: Contexts
    prefixes: tuple[str, ...] = ("",)
    counts: bool = True
    depth: int = 0


def jobs_in(repo: Repository, base_branch: str, *, sure_only: bool) -> list[Job]:
    paths = sorted(filter(_WORKFLOW.fullmatch, repo.paths))[:MAX_WORKFLOWS]
    if paths:
        repo.load_usual()
    # YAML is slow to parse, and most workflows are about issues and releases.
    events = re.compile(rf"\b(?:{'|'.join(('pull_request', *(() if sure_only else OTHER_EVENTS)))})\b")
    jobs: list[Job] = []
    for path in (path for path in paths if events.search(_on_block(repo.text(path)))):
        repo.start_job()
        with suppress(TooComplexError):
            runs = triggered(repo.data(path), repo, base_branch)
            event = {"event_name": "pull_request", "base_ref": base_branch, "ref": "refs/pull/N/merge"}
            contexts = {"github": {"workspace": ROOT} | (event if runs is Runs.SURELY else {})}
            jobs += list(islice(_jobs(repo, path, _Caller(path, runs, contexts)), MAX_JOBS - len(jobs)))
    return [job for job in jobs if job.runs >= (Runs.SURELY if sure_only else Runs.MAYBE)]


def _on_block(text: str) -> str:
    block = re.search(r"""^["']?on["']?:.*\n(?:[ #-].*\n|\n)*+""", text, re.MULTILINE)
    return block[0] if block else text


def _jobs(repo: Repository, path: str, caller: _Caller) -> Iterator[Job]:
    workflow = repo.data(path)
    written = {job_id: mapping(job) for job_id, job in mapping(workflow.get("jobs")).items()}
    caller = replace(caller, counts=caller.counts and not repo.edited(path))
    for job_id, job in written.items():
        if holds(job.get("if"), {}) is False:
            continue
        own = replace(caller, origin=f"{caller.origin}#{job_id}")
        if not _unconditional(repo, job_id, written, caller.contexts):
            own = replace(own, runs=min(caller.runs, Runs.MAYBE))
        if holds(job.get("if"), caller.contexts) is False:  # if it ran after all, another event started it
            own = replace(own, contexts={**caller.contexts, "github": {}})
        for leg in legs(job):
            repo.spend()
            yield from _leg(repo, workflow, job_id, leg, own)


def _unconditional(repo: Repository, job_id: str, jobs: dict[str, dict[str, Any]], contexts: Contexts) -> bool:
    """Whether its `if:` holds, and that of every job it needs."""
    pending = [job_id]
    for name in pending:
        job = jobs.get(repo.spend(name), {})
        if holds(job.get("if"), contexts) is not True:
            return False
        if not re.search(r"always\(|cancelled\(", string(job.get("if"))):
            pending += [need for need in strings(job.get("needs")) if need not in pending]
    return True


def _leg(repo: Repository, workflow: dict[str, Any], job_id: str, leg: Leg, caller: _Caller) -> Iterator[Job]:
    job = mapping(workflow["jobs"][job_id])
    contexts = {**caller.contexts} | ({} if leg.values is None else {"matrix": leg.values})
    names = tuple(prefix + name for prefix in caller.prefixes for name in check_names(job_id, job, leg, contexts))
    counts = caller.counts and not may_fail(job, contexts)
    if "uses" in job:
        path = resolve("", string(job["uses"]))
        if caller.depth < MAX_NESTING:
            inner = {**caller.contexts, "inputs": _inputs(repo.data(path), job, contexts)}
            prefixes = tuple(f"{name} / " for name in names)
            yield from _jobs(repo, path, _Caller(caller.origin, caller.runs, inner, prefixes, counts, caller.depth + 1))
        return
    env = _ENVIRONMENT | variables(workflow.get("env"), contexts) | variables(job.get("env"), contexts)
    if system := _SYSTEMS.get(interpolate(job.get("runs-on"), contexts).lower().partition("-")[0]):
        contexts["runner"], env["RUNNER_OS"] = {"os": system}, system
    defaults = mapping(dig(workflow, "defaults", "run")) | mapping(dig(job, "defaults", "run"))
    yield Job(
        caller.origin, names, caller.runs, job.get("steps") if counts else [], Call(repo, env=env), contexts, defaults
    )


def _inputs(reused: dict[str, Any], job: dict[str, Any], contexts: Contexts) -> dict[str, Any]:
    declared = mapping(dig(reused, "on", "workflow_call", "inputs"))
    given = {name: dig(about, "default") for name, about in declared.items()} | mapping(job.get("with"))
    return {name: value_of(value, contexts) for name, value in given.items()}
