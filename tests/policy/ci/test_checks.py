"""Which jobs count: triggers, conditions and the results on the head."""

import pytest

from bot.domain.ci import CheckResult, CheckState, Concern, Cover

CART = ["shop/cart.py"]
TYPES = Concern.TYPES


def check(name, state="passed", app="github-actions"):
    return CheckResult(name=name, state=state, app=app)


def test_a_local_review_expects_what_a_pull_request_would_run(ci):
    boundary = ci.boundary(ci.workflow("uv run mypy shop"), [*CART, "tools/sync.py", "shop/app.js"])
    assert boundary.covers == (Cover(concern=TYPES, tool="mypy", check="verify", state="expected", files=CART),)


@pytest.mark.parametrize(("state", "counts"), [("passed", 1), ("failed", 1), ("running", 1), ("skipped", 0)])
def test_a_job_counts_when_its_check_ran(ci, state, counts):
    covers = ci.boundary(ci.workflow("mypy shop"), results=[check("verify", state)]).covers
    assert [cover.state for cover in covers] == [state] * counts


@pytest.mark.parametrize("results", [[], [check("verify-docs")], [check("verify", app="")], [check("mypy")]])
def test_a_job_without_a_check_of_its_own_covers_nothing(ci, results):
    assert ci.covered(TYPES, ci.workflow("mypy shop"), results=results) == []


def test_the_override_replaces_detection_and_failures_are_still_listed(ci):
    failed = check("verify", "failed")
    override = {Concern.LINT: ["shop/", "!*_pb2.py"], Concern.TESTS: ["*.go"]}
    boundary = ci.boundary(ci.workflow("mypy shop"), [*CART, "shop/a_pb2.py"], [failed, check("x")], override=override)
    assert [(cover.concern, cover.files, cover.state) for cover in boundary.covers] == [("lint", (*CART,), "expected")]
    assert boundary.failures == (failed,)
    assert ci.boundary(ci.workflow("mypy shop"), override={}).covers == ()


@pytest.mark.parametrize(
    ("on", "locally", "with_a_result"),
    [
        (["push", "pull_request"], True, True),
        ("push", False, True),
        ("pull_request_target", False, False),
        ({"pull_request": {"types": ["labeled"]}}, False, True),
        ({"pull_request": {"branches": ["release/**", "ma*"]}}, True, True),
        ({"pull_request": {"branches": ["**", "!main"]}}, False, False),
        ({"pull_request": {"branches-ignore": "main"}}, False, False),
        ({"pull_request": {"paths": ["**.py"]}}, True, True),
        ({"pull_request": {"paths": ["*.py", "web/**"]}}, False, False),
        ({"pull_request": {"paths-ignore": ["docs/**"]}}, True, True),
        ({"pull_request": {"paths-ignore": ["shop/**"]}}, False, False),
    ],
)
def test_triggers_and_filters_decide_whether_a_workflow_counts(ci, on, locally, with_a_result):
    files = ci.workflow("mypy shop", on=on)
    assert bool(ci.covered(TYPES, files)) is locally
    assert bool(ci.covered(TYPES, files, results=[check("verify")])) is with_a_result


@pytest.mark.parametrize(
    ("step", "counts"),
    [
        ({"if": False}, False),
        ({"if": "${{ false }}"}, False),
        ({"if": "failure()"}, False),
        ({"if": "steps.changes.outputs.python == 'true'"}, False),
        ({"if": "steps['cache'].outputs.hit != 'true'"}, False),
        ({"if": "github.event_name == 'push'"}, False),
        ({"if": "github.ref == 'refs/heads/main'"}, False),
        ({"if": "runner.os == 'Windows'"}, False),
        ({"if": "((("}, False),
        ({"continue-on-error": True}, False),
        ({"continue-on-error": "${{ vars.LENIENT }}"}, False),
        ({"shell": "python"}, False),
        ({"working-directory": "${{ vars.DIR }}"}, False),
        ({"if": "${{ !cancelled() }}"}, True),
        ({"if": "vars.FORCE || github.event_name == 'pull_request'"}, True),
        ({"if": "always() && runner.os == 'Linux' && startsWith(github.base_ref, 'ma')"}, True),
        ({"continue-on-error": False}, True),
    ],
)
def test_a_step_counts_only_if_it_surely_runs_and_can_fail(ci, step, counts):
    files = ci.workflow({"run": "mypy .", **step}, **{"runs-on": "ubuntu-latest"})
    assert bool(ci.covered(TYPES, files, results=[check("verify")])) is counts


def test_a_conditional_job_needs_a_result_and_so_does_one_that_waits_for_it(ci):
    jobs = {"gate": {"if": "vars.ON", "steps": []}, "verify": {"needs": "gate", "steps": [{"run": "mypy ."}]}}
    files = {".github/workflows/ci.yaml": {"on": "pull_request", "jobs": jobs}}
    assert ci.covered(TYPES, files) == []
    assert ci.covered(TYPES, files, results=[check("verify")]) == CART


@pytest.mark.parametrize("setting", [{"if": False}, {"continue-on-error": True}])
def test_a_job_that_is_off_or_may_fail_covers_nothing(ci, setting):
    assert ci.covered(TYPES, ci.workflow("mypy .", **setting), results=[check("verify")]) == []


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        (None, "verify (3.10, mypy)", "verify (3.10, pytest)"),
        ("Check", "Check (3.9, mypy)", "verify (3.9, mypy)"),
        ("${{ matrix.tool }} on ${{ matrix.python }}", "mypy on 3.10", "pytest on 3.10"),
        ("Check ${{ vars.X }} ${{ matrix.tool }}", "Check all mypy", "Build all mypy"),
    ],
)
def test_each_leg_of_a_matrix_is_matched_to_its_own_check(ci, name, right, wrong):
    matrix = {"python": ["3.9", "3.10"], "tool": ["mypy", "pytest"]}
    files = ci.workflow("${{ matrix.tool }} shop", name=name, strategy={"matrix": matrix})
    assert ci.covered(TYPES, files, results=[check(right)]) == CART
    assert ci.covered(TYPES, files, results=[check(wrong)]) == []


def test_a_name_that_github_cut_short_counts_only_if_it_still_tells_the_legs_apart(ci):
    def covered(name):
        files = ci.workflow("${{ matrix.tool }} shop", name=name, strategy={"matrix": {"tool": ["mypy", "ruff"]}})
        return ci.covered(TYPES, files, results=[check(f"{name} (mypy)"[:97] + "...")])

    assert covered("x" * 94) == CART
    assert covered("x" * 96) == []


def test_a_step_for_one_leg_counts_only_with_that_leg(ci):
    matrix = {"os": ["a", "b", "c"], "exclude": [{"os": "c"}], "include": [{"os": "b", "typed": True}]}
    files = ci.workflow({"run": "mypy .", "if": "matrix.typed || matrix.os == 'c'"}, strategy={"matrix": matrix})
    assert [cover.check for cover in ci.boundary(files).covers] == ["verify (b)"]
    assert ci.covered(TYPES, files, results=[check("verify (a)"), check("verify (b)", "skipped")]) == []


def test_repeats_merge_into_the_worst_result(ci):
    files = ci.workflow("mypy shop", "mypy .", strategy={"matrix": "${{ fromJSON(needs.plan.outputs.matrix) }}"})
    covers = ci.boundary(files, results=[check("verify (a)"), check("verify (b)", "failed")]).covers
    assert [(cover.check, cover.state) for cover in covers] == [("verify (b)", CheckState.FAILED)]


def test_a_name_that_is_all_unknown_claims_no_check(ci):
    assert ci.covered(TYPES, ci.workflow("mypy .", name="${{ vars.NAME }}"), results=[check("docs")]) == []


def test_a_check_does_not_vouch_for_its_namesake_in_another_workflow(ci):
    docs = ci.workflow("mkdocs build", path="docs")
    assert ci.covered(TYPES, docs | ci.workflow("mypy .", on="push"), results=[check("verify")]) == []
    assert ci.covered(TYPES, docs | ci.workflow("mypy ."), results=[check("verify")]) == []
    assert ci.covered(TYPES, docs | ci.workflow("mypy ."), results=[check("verify")] * 2) == CART


def test_a_reusable_workflow_reports_under_its_caller_and_takes_its_inputs(ci):
    inputs = {"workflow_call": {"inputs": {"path": {"default": "."}, "lint": {"default": False}}}}
    steps = ["mypy ${{ inputs.path }}", {"run": "ruff check", "if": "inputs.lint"}]
    files = ci.workflow(*steps, on=inputs, path="python", name="Types")
    files |= ci.workflow(job="call", uses="./.github/workflows/python.yml", **{"with": {"path": "shop"}})
    covers = ci.boundary(files, [*CART, "setup.py"], [check("call / Types")]).covers
    assert [(cover.tool, cover.files) for cover in covers] == [("mypy", (*CART,))]
    assert ci.covered(TYPES, files, results=[check("Types")]) == []


def test_steps_after_a_checkout_of_other_code_cover_nothing(ci):
    def covered(**inputs):
        return ci.covered(TYPES, ci.workflow({"uses": "actions/checkout@v4", "with": inputs}, "mypy ."))

    assert covered(repository="acme/plugin") == covered(ref="main") == []
    assert covered(ref="${{ github.event.pull_request.head.sha }}") == covered(ref="main", path="old") == CART


@pytest.mark.parametrize("edited", [".github/workflows/ci.yml", "Makefile", "check.sh"])
def test_a_change_to_what_ci_runs_makes_it_unknown(ci, edited):
    files = ci.workflow("make") | {"Makefile": "all:\n\t./check.sh\n", "check.sh": "mypy shop\n"}
    assert ci.covered(TYPES, files, results=[check("verify")]) == CART
    assert ci.covered(TYPES, files, [*CART, edited], results=[check("verify")]) == []


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("codecov/patch", [("coverage", ("shop/cart.py", "web/app.js"))]),
        ("CodeQL", [("security", ("shop/cart.py", "web/app.js"))]),
        ("ci/circleci: eslint", [("lint", ("web/app.js",))]),
        ("buildkite/shop/run-mypy-3.12", [("types", ("shop/cart.py",))]),
        ("ci/circleci: lint", []),
        ("ci/circleci: eslint-plugin-build", []),
        ("mypy/docs", []),
    ],
)
def test_a_check_from_elsewhere_counts_only_when_it_plainly_names_a_tool(ci, name, found):
    covers = ci.boundary({"README.md": ""}, [*CART, "web/app.js", "README.md"], [check(name, app="")]).covers
    assert [(cover.concern, cover.files) for cover in covers] == found


def test_services_reach_only_as_far_as_the_workflow_behind_them(ci):
    files = ci.workflow("pytest", {"uses": "github/codeql-action/init@v4", "with": {"languages": "python"}})
    results = [check("verify"), check("codecov/patch", app="codecov"), check("CodeQL", app="github-advanced-security")]
    for concern in Concern.COVERAGE, Concern.SECURITY:
        assert ci.covered(concern, files, [*CART, "web/app.ts"], results=results) == CART
