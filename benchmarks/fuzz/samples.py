"""Good input for each parser, using as much of its grammar as a few lines can."""

import json

from tests.learning.history import event, found, outcome, vote

HUNKS = b"@@ -1,3 +1,3 @@ def f():\n a\n-b\n+c\n d\n@@ -9 +9,2 @@\n-e\n\\ No newline at end of file\n+f\r\n+g\n"
_GIT = b"diff --git a/x.py b/x.py\nindex 1234567..89abcde 100644\n--- a/x.py\n+++ b/x.py\n" + HUNKS
PATCHES = [
    _GIT,
    b'diff --git "a/\\303\\251 x" "b/y\\t"\nsimilarity index 90%\nrename from "\\303\\251 x"\nrename to "y\\t"\n'
    b"diff --git a/m b/m\nold mode 100644\nnew mode 100755\n"
    b"diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+m\n",
    b"--- old/x.c\t2026-01-01\n+++ new/x.c\t2026-01-02\n" + HUNKS + b"Binary files a/p.png and b/p.png differ\n",
    b"From %s Mon Sep 17 00:00:00 2001\nFrom: A <a@example.com>\nSubject: [PATCH 1/2] =?UTF-8?q?Caf=C3=A9?=\n more\n\n"
    b"Why.\n---\n x.py | 2 +-\n 1 file changed\n\n%s-- \n2.40\n" % (b"a" * 40, _GIT),
]

SHELL = b"""#!/bin/bash -e
set -euo pipefail; cd "$(dirname "$0")/.."
export A="${B:-src} `pwd`" C=(x y); A+=z
f() { local x=$1; shift; ruff check "$@" || exit 1; }
if [ -z "$A" ] && ! [[ a == b ]]; then f a; elif test -d src; then mypy 'src' 2>&1 | tee log; else :; fi
for d in src $(git ls-files '*.py'); do (pushd $d; pytest --cov=$d; popd) & done
case $1 in a|b*) eslint --ext .js .;; *) npx tsc -p . ;; esac
cat <<-END > out
text
END
while read x; do uv run python -m flake8 <(echo $((1+2))); done
env X=1 timeout 60 bash -c "go vet ./... && cargo clippy -p a"; make lint; npm run lint
"""
MAKE = b"""\
SRC ?= src $(wildcard *.py)
export FLAGS := --strict ${SRC}
FLAGS += -q # why
.DEFAULT_GOAL = lint
-include Makefile.local
ifeq ($(CI),true)
X = 1
else ifdef Y
define Z
endef
endif
lint: check-src | types ; ruff format
check-%: FLAGS = a
check-%:
\t@ruff check $* \\
\t  $$HOME && $(MAKE) -C src types
types:: ; -mypy $(FLAGS) $@
"""
TOOL_SETTINGS = b"""\
[tool.ruff]
include = ["src/**/*.py"]
extend-exclude = ["build", 'gen/[a-z]*']
lint.select = ["E", "F"]
[tool.mypy]
files = src,
  tests
exclude = "(?x)(^docs/|_pb2.py$)"
"""
WORKFLOW = b"""\
on: {pull_request: {branches: [main, 'r/**'], paths: ['**.py', '!docs/{a,b}/[a-z]*']}}
env: &env {A: src}
defaults: {run: {shell: bash, working-directory: .}}
jobs:
  lint:
    name: Lint ${{ matrix.v }}
    if: github.event_name == 'pull_request'
    strategy: {matrix: {v: [1, 2], include: [{v: 3, x: y}], exclude: [{v: 1}]}}
    env: {<<: *env}
    steps:
      - uses: astral-sh/ruff-action@v3
        with: {args: check, src: src}
      - run: mypy $A
        continue-on-error: false
  again: {needs: [lint], uses: ./.github/workflows/other.yml, with: {a: b}}
"""
CONFIG = b"""\
fail_on: major  # the gate
strict: true
ignore: ["*.lock", 'docs/**/[a-c]?.md', "!keep"]
skip_authors:
  - renovate[bot]
max_comments: 15
ci:
  covers: {lint: ["src/"]}
  wait_seconds: 30
"""
EXEMPLARS = b"""\
exemplars:
  - id: bounded
    type: false-positive
    category: logic-error
    paths: ["src/**"]
    diff: |
      +    while not queue.try_put(job):
    verdict: "fine: \\u00e9"
    principle: context-awareness
"""
ATTRIBUTES = b'*.py text linguist-generated\n"a b/**/[a-c]?.js" -linguist-vendored\n/**/x linguist-generated=false\n'

COMMENTS = [
    b"> /keeneye pause\n\n`a\nb` <code>x</code>\n/keeneye wrong: it is \\*bounded\\*\n\nThanks",
    b"<blockquote>\n\n<!-- x -->\n[//]: # (y)\n@keeneye[bot], review full please\r\n```\n/keeneye help\n```",
]
MARKDOWN = [
    b"# T\n\n*a* **b** __init__ `c|d` [e](https://github.com/acme/shop/x) ![f](//g) <b>@h</b> #1 &amp; www.i.j. k@l.m",
    b"> - a\n>   1. b\n\n| a | b |\n|-|-|\n| `c` | <https://x.y> |\n\n```suggestion\n/x <!-- keeneye\n```\n---\n[a]: b",
    b"Authorization: Bearer abc123 https://u:p4ss@h/ sk-ant-a1b2c3d4e5 eyJabcdefghi.ab.c -----BEGIN PRIVATE KEY-----",
]

_RULE = {"id": "S1", "messageStrings": {"m": {"text": "{0} {{x}}"}}, "properties": {"tags": ["security"]}}
_PLACE = {"artifactLocation": {"index": 0}, "region": {"startLine": 1, "endLine": 2, "snippet": {"text": "x"}}}
_RUN = {
    "tool": {"driver": {"name": "lint", "version": "1", "rules": [_RULE]}, "extensions": [{"name": "more"}]},
    "artifacts": [{"location": {"uri": "file:///a%20b.py"}}],
    "results": [
        {"ruleIndex": 0, "message": {"id": "m", "arguments": ["a"]}, "locations": [{"physicalLocation": _PLACE}]},
        {"ruleId": "E", "level": "error", "rank": 50, "message": {"text": "a\n\nb"}, "properties": {"confidence": 1}},
    ],
}
SARIF = json.dumps({"version": "2.1.0", "runs": [_RUN]}).encode()

_ANALYSIS = event("analysis_completed", rule_ids=["a"], file_types=[".py"], finding_count=1, provider="p", model="m")
_EVENTS = [
    each.model_dump(mode="json")
    for each in (_ANALYSIS, found(), vote("noise", reason="why"), outcome("dismissed", time_to_resolve_ms=5))
]
EXPORT = "\n".join(map(json.dumps, _EVENTS)).encode()
BATCH = json.dumps({"team_id": "acme/shop", "events": _EVENTS}).encode()

_REPOSITORY = {"id": 1, "full_name": "acme/shop", "default_branch": "main"}
_USER = {"login": "maria", "id": 1, "node_id": "U_1", "type": "User"}
WEBHOOKS = [
    json.dumps({"action": action, "installation": {"id": 1}, "repository": _REPOSITORY} | more).encode()
    for action, more in {
        "edited": {"pull_request": {"number": 1}, "changes": {"base": {}}},
        "created": {
            "issue": {"number": 1, "pull_request": {}},
            "comment": {"id": 1, "body": "/keeneye help", "user": _USER, "in_reply_to_id": 2},
        },
        "rerequested": {"check_run": {"head_sha": "a" * 40, "external_id": "1:2"}},
        "added": {"repositories_added": [_REPOSITORY], "repositories_removed": [{"id": 2}]},
    }.items()
]

SOURCE = b"""\
# Note
import os, a.b as c
from .x import (y)
LIMIT = {"a": 1}
class A(B):
    @d
    def f(self, x: int = 1) -> str:
        if x and not y: return g(x, key="some-value")[0].z
"""
