"""From a step, through shells and task runners, to the tools."""

import pytest

from bot.domain.ci import CheckResult, Concern

CART = ["shop/cart.py"]
BOTH = [*CART, "tools/sync.py"]
LINT, TYPES = Concern.LINT, Concern.TYPES


@pytest.mark.parametrize(
    "script",
    [
        "python3.12 -m mypy --strict shop",
        "poetry run mypy --cache-dir tools shop",
        "uv run --with types-requests --frozen mypy shop",
        "uvx mypy@1.8 shop 2>&1",
        "env A=b timeout 60 .venv/bin/mypy \\\n  shop/",
        "pip install mypy && mypy shop",
        "cd shop && mypy .",
        "(cd tools && ls)\nmypy shop",
        "pushd tools\npopd\nmypy shop",
        "bash -ec 'mypy shop; echo done'",
        "mypy shop || exit 1\necho done",
        "mypy shop || { echo 'it failed'; exit 1; }",
        "set -o pipefail\nmypy shop | tee log",
        'for d in shop docs; do mypy "$d"; done',
        'if [ -n "$CI" ]; then mypy shop; else mypy tools; fi',
        'check() {\n  case "$1" in\n    types) mypy shop ;;\n    *) mypy tools ;;\n  esac\n}\ncheck types',
        "cat <<EOF\nmypy tools isn't run\nEOF\nmypy shop # tools",
        "mypy ${TARGET:-shop}",
        'DIRS=(shop docs)\nmypy "${DIRS[@]}"',
        "mypy $GITHUB_WORKSPACE/shop",
        "cd shop; mypy $(git ls-files '*.py')",
    ],
)
def test_the_tool_is_found_however_it_is_started(ci, script):
    assert ci.covered(TYPES, ci.workflow(script), BOTH) == CART


@pytest.mark.parametrize(
    "script",
    [
        "pip install mypy",
        "python -m pip install mypy shop",
        "uv tool install mypy",
        "echo mypy shop",
        "echo 'a; mypy shop'",
        "# mypy shop",
        "mypy --version shop",
        "mypy",
        "mypy $FILES",
        "mypy $(cat typed.txt)",
        "mypy shop || true",
        "mypy shop || exit 0",
        "mypy shop || echo warning",
        "(mypy shop; echo done) || true",
        "mypy shop | tee log",
        "mypy shop &",
        "mypy shop && echo ok\necho done",
        "! mypy shop",
        "set +e\nmypy shop\necho done",
        "if mypy shop; then echo ok; fi",
        "if git diff --quiet; then mypy shop; fi",
        "which mypy || exit 0\nmypy shop",
        "test -f marker && mypy shop",
        "unused() { mypy shop; }",
        "cd $SOMEWHERE; mypy .",
        "cd ..; mypy .",
        "python tools/report.py -m mypy shop",
        "mypy 'shop",
    ],
)
def test_a_tool_that_does_not_run_or_cannot_fail_covers_nothing(ci, script):
    assert ci.boundary(ci.workflow(script)).covers == ()


def test_working_directories_and_variables_come_from_the_step_and_the_job(ci):
    job = {"defaults": {"run": {"working-directory": "shop"}}, "env": {"HERE": "."}}
    files = ci.workflow("mypy $HERE", {"run": "ruff check ${{ env.HERE }}", "working-directory": "tools"}, **job)
    assert ci.covered(TYPES, files, BOTH) == CART
    assert ci.covered(LINT, files, BOTH) == ["tools/sync.py"]


@pytest.mark.parametrize(("shebang", "covered"), [("#!/bin/sh -e", CART), ("#!/bin/sh", []), ("#!/bin/python", [])])
def test_a_script_is_followed_with_its_variables_and_arguments(ci, shebang, covered):
    script = """
cd "$(dirname "$0")/.."
export PREFIX=""
if [ -d venv ]; then PREFIX="venv/bin/"; fi
. scripts/names
${PREFIX}mypy $SOURCE_FILES "$@"
echo done
"""
    files = {"scripts/check": shebang + script, "scripts/names": 'SOURCE_FILES="docs shop"'}
    assert ci.covered(TYPES, ci.workflow("cd tools && ../scripts/check --strict") | files, BOTH) == covered


MAKEFILE = """
SOURCES ?= shop
.PHONY: all lenient
all: build types  # the default
lenient:
\t-mypy $(SOURCES)
build:
\t@cd tools
ifeq ($(FULL),1)
\tmypy tools
else ifneq ($(shell which mypy),)
\tmypy .
endif
include common.mk
nested: ; $(MAKE) -C shop
"""
COMMON = "RUN := uv run\n%: common-% ;\ncommon-types:\n\t@$(RUN) mypy \\\n\t  ${SOURCES}\n"


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("make", CART),
        ("make -j 4 FULL=1", BOTH),
        ("make types SOURCES=tools", ["tools/sync.py"]),
        ("make nested", CART),
        ("make lenient build", []),
        ("make -n", []),
    ],
)
def test_make_follows_prerequisites_includes_variables_and_conditionals(ci, command, covered):
    files = {"Makefile": MAKEFILE, "common.mk": COMMON, "shop/Makefile": "x:\n\tmypy .\n"}
    assert ci.covered(TYPES, ci.workflow(command) | files, BOTH) == covered


A, B = "packages/a/index.js", "packages/b/index.js"
MONOREPO = {
    "package.json": {"workspaces": ["packages/*"], "scripts": {"js": "eslint", "lint:a": "npm run js -- packages/a"}},
    "packages/a/package.json": {"name": "@x/a", "scripts": {"lint": "eslint ."}},
    "packages/b/package.json": {"name": "@x/b", "scripts": {"lint": "eslint ."}},
    "nx.json": {"targetDefaults": {"style": {"options": {"args": ["{projectRoot}"]}}}},
    "packages/b/project.json": {"name": "b", "targets": {"style": {"command": "eslint"}}},
}


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("npm run lint:a", [A]),
        ("npm run lint --workspaces", [A, B]),
        ("npm run -w packages/b lint", [B]),
        ("npm --prefix packages/a run lint", [A]),
        ("npm install eslint", []),
        ("npm run eslint", []),
        ("yarn js packages/b", [B]),
        ("yarn eslint packages/b", [B]),
        ("yarn workspace @x/a lint", [A]),
        ("pnpm -r lint", [A, B]),
        ("pnpm --filter '!@x/a' run lint", [B]),
        ("pnpm --filter $NAME run lint", []),
        ("pnpm exec eslint 'packages/{a,c}/**/*.js'", [A]),
        ("npx run-s 'lint:*'", [A]),
        ("npx turbo run lint --filter=@x/b", [B]),
        ("npx nx affected -t lint", [A, B]),
        ("npx nx run-many -t lint style --exclude b", [A]),
        ("npx nx run b:style", [B]),
    ],
)
def test_package_scripts_are_followed_into_the_packages_they_run_in(ci, command, covered):
    assert ci.covered(LINT, ci.workflow(command) | MONOREPO, [A, B]) == covered


TOX = (
    "[tox]\nenvlist = py\n[testenv]\ncommands =\n  all: mypy .\n  - mypy .\n[testenv:t]\ncommands = mypy {posargs:shop}"
)
TASKS = {
    "tox.ini": TOX,
    "tox.toml": '[env.t]\ncommands = [["mypy", "shop"]]',
    "noxfile.py": 'def types(session):\n    session.install("mypy", ".")\n    session.run("mypy", "shop")\n',
    "justfile": 'src := "shop"\nci: types\n\ntypes:\n    @mypy {{ src }}\n\nother:\n    mypy .\n',
}


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("tox -e t", CART),
        ("tox -c tox.toml -e t", CART),
        ("tox -e py-all", BOTH),
        ("tox", []),
        ("nox -s types", CART),
        ("nox -s docs", []),
        ("just", CART),
    ],
)
def test_task_runners_run_only_the_tasks_they_are_asked_for(ci, command, covered):
    assert ci.covered(TYPES, ci.workflow(command) | TASKS, BOTH) == covered


def test_actions_are_followed_with_their_inputs(ci):
    ruff = {"uses": "astral-sh/ruff-action@v3", "with": {"src": "${{ inputs.path }}"}}
    action = {"inputs": {"path": {"default": "tools"}}, "runs": {"using": "composite", "steps": [ruff]}}
    files = {".github/actions/lint/action.yml": action}
    step = {"uses": "./.github/actions/lint"}
    assert ci.covered(LINT, files | ci.workflow(step), BOTH) == ["tools/sync.py"]
    assert ci.covered(LINT, files | ci.workflow(step | {"with": {"path": "shop"}}), BOTH) == CART
    assert ci.covered(LINT, ci.workflow(ruff | {"with": {"args": "--version"}}), BOTH) == []


def hooks(*entries, **top):
    return {".pre-commit-config.yaml": {"repos": [{"repo": "elsewhere", "hooks": list(entries)}], **top}}


@pytest.mark.parametrize(
    ("config", "covered"),
    [
        (hooks({"id": "mypy"}), BOTH),
        (hooks({"id": "mypy", "files": "(?x)^(\n  shop/ | # ours\n  docs/\n)"}), CART),
        (hooks({"id": "mypy", "exclude": "^tools/"}), CART),
        (hooks({"id": "mypy"}, exclude="^tools/"), CART),
        (hooks({"id": "mypy", "pass_filenames": False, "args": ["shop"]}), CART),
        (hooks({"id": "mypy", "types": ["pyi"]}), []),
        (hooks({"id": "mypy", "stages": ["manual"]}), []),
        (hooks({"id": "mypy"}, default_stages=["pre-push"]), []),
        (hooks({"id": "mypy", "exclude": "^(?!docs/)"}), []),
    ],
)
def test_a_hook_covers_the_files_that_it_is_handed(ci, config, covered):
    assert ci.covered(TYPES, config | ci.workflow({"uses": "pre-commit/action@v3"}), BOTH) == covered


@pytest.mark.parametrize(
    ("command", "tools"),
    [
        ("pre-commit run --all-files", ["ruff check", "black", "mypy"]),
        ("SKIP=mypy,black pre-commit run -a", ["ruff check"]),
        ("pre-commit run mypy -a", ["mypy"]),
        ("pre-commit run", []),
        ("pre-commit install", []),
        ("true", []),
    ],
)
def test_hooks_count_only_where_ci_runs_them(ci, command, tools):
    files = hooks({"id": "ruff"}, {"id": "black"}, {"id": "mypy"}) | ci.workflow(command)
    assert [cover.tool for cover in ci.boundary(files).covers] == tools


def test_the_hosted_service_runs_the_hooks_that_it_does_not_skip(ci):
    files = hooks({"id": "ruff"}, {"id": "mypy"}, ci={"skip": ["mypy"]})
    covers = ci.boundary(files, results=[CheckResult(name="pre-commit.ci - pr", state="passed")]).covers
    assert [cover.tool for cover in covers] == ["ruff check"]
