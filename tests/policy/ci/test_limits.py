"""Repository files are data: a broken or runaway one costs only what it describes."""

import pytest

from bot.domain.ci import Concern
from tests.support.repos import Symlink

BAD = ".github/workflows/bad.yml"
HEADER = "on: pull_request\n"


def run(script):
    return {BAD: {"on": "pull_request", "jobs": {"bad": {"steps": [{"run": script}]}}}}


def doubling(line, count=40):
    return "".join(line.format(this=n + 1, before=n) for n in range(count))


BROKEN = {
    "bad syntax": {BAD: HEADER + "jobs: [}"},
    "binary": {BAD: HEADER.encode() + b"\xff\0\x01"},
    "unknown version": {BAD: "%YAML 1.9\n---\n" + HEADER},
    "wrong shapes": {
        BAD: HEADER + "jobs: {a: 1, b: {steps: [x, {run: [1], env: 2}], strategy: {matrix: {include: [3]}}}}"
    },
    "half a surrogate": {BAD: HEADER + 'jobs: {a: {name: "\\ud800", steps: [{run: "mypy \\ud800*"}]}}'},
    "deep nesting": {BAD: HEADER + "jobs: " + "[" * 5000},
    "aliases that multiply": {BAD: HEADER + "a0: &a0 [x]\n" + doubling("a{this}: &a{this} [*a{before}, *a{before}]\n")},
    "an alias of itself": {BAD: HEADER + "jobs: &a {b: *a}"},
    "a link": {BAD: Symlink("ci.yml")},
    "a huge matrix": {
        BAD: {
            "on": "pull_request",
            "jobs": {"a": {"strategy": {"matrix": {k: [1, 2, 3, 4] for k in "abcdefghijklmnop"}}}},
        }
    },
    "a workflow that reuses itself": {BAD: HEADER + f"jobs: {{a: {{uses: ./{BAD}}}, b: {{uses: ./{BAD}}}}}"},
    "a script that runs itself": run("./a.sh") | {"a.sh": "set -e\n" + "./a.sh\n" * 9},
    "a function that calls itself": run("f() { f; f; }; f"),
    "a variable that doubles": run("A=xx\n" + "A=$A$A\n" * 60 + "mypy $A"),
    "make variables that double": run("make")
    | {"Makefile": doubling("A{before} = $(A{this})$(A{this})\n") + "all: all\n\tmypy $(A0)\n"},
    "a makefile that includes itself": run("make") | {"Makefile": "include Makefile Makefile\n"},
    "a regex that backtracks": run("pre-commit run -a")
    | {".pre-commit-config.yaml": {"repos": [{"hooks": [{"id": "mypy", "files": "^(.*.*)+x$"}]}]}},
    "a glob that backtracks": run("mypy '" + "*a" * 20 + "*b'"),
    "broken task files": run("npm test\ntox\nnox -s a") | {"package.json": "[", "tox.ini": "=", "noxfile.py": "def"},
}


@pytest.mark.parametrize("files", BROKEN.values(), ids=BROKEN)
def test_a_bad_file_leaves_the_other_workflows_standing(ci, files):
    covers = ci.boundary(ci.workflow("ruff check") | files, ["a" * 60 + ".py"]).covers
    assert [(cover.tool, cover.check) for cover in covers] == [("ruff check", "verify")]


def test_anchors_a_byte_order_mark_and_windows_line_ends_are_read(ci):
    text = (
        "\ufeffon: pull_request\njobs:\n  a:\n    if: false\n    steps: &s\n      - run: mypy .\n  b:\n    steps: *s\n"
    )
    cover = ci.boundary({BAD: text.replace("\n", "\r\n")}).covering(Concern.TYPES, "shop/cart.py")
    assert cover.check == "b"


def test_nothing_is_run(ci, tmp_path):
    marker = tmp_path / "ran"
    files = ci.workflow(f"touch {marker}\nmake\nnox -s a") | {
        "Makefile": f"A := $(shell touch {marker})\nall:\n\tmypy shop\n",
        "noxfile.py": f"open('{marker}', 'w')",
    }
    assert ci.covered(Concern.TYPES, files) == ["shop/cart.py"]
    assert not marker.exists()
