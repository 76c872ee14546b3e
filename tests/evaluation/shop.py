"""A small repository whose history has a known bug, its fix and a refactor, and a judge that knows the answers."""

import json
import re

from ruamel.yaml import YAML

from bot.assets import asset
from bot.cli.evaluation import write_report
from bot.evaluation.corpus import Selection
from tests.support.model import call, finding
from tests.support.repos import Checkout
from tests.support.sample import BASE, BUGGY, CALLER, FILE, FIXED

PADDING = "".join(f"RATE_{n} = {n}\n" for n in range(40))
PITFALL = "\n\ndef add(line, lines=[]):\n    return [*lines, line]\n"
"""Makes retrieval find a note. Each commit adds or touches it."""

FALSE_ALARM = finding(title="Money is counted twice", message="A hunch.", line=9, quote="due = amount_due(invoice)")
ON_THE_REFACTOR = finding(
    title="The form may be missing", message="A hunch.", file="billing/plans.py", line=4, quote="def months_of(form):"
)


class Shop:
    def __init__(self, folder, keeneye, pitfall=PITFALL):
        self.keeneye, self.folder, self.out = keeneye, folder, folder / "out"
        self.repo = repo = Checkout(folder / "shop")
        self.start = repo.commit(BASE | {FILE: BASE[FILE] + PADDING})
        self.bug = repo.commit({FILE: BUGGY + pitfall + PADDING}, "Add instalments")
        hints = {"tests/test_invoice.py": "def test_no_months(): ...\n", "CHANGELOG.md": "- No months is fine\n"}
        self.fix = repo.commit({FILE: FIXED + pitfall.replace("line]", "line,]") + PADDING} | hints, "Fix empty plans")
        renamed = CALLER.replace("plan_months", "months_of") + pitfall
        self.refactor = repo.commit({"billing/plans.py": renamed}, "Refactor the plans")
        self.selection = {
            "version": 1,
            "credit": "Made up.",
            "repositories": [{"name": "acme/shop", "url": str(repo.path)}],
            "cases": [
                self._case("pre-fix", self.bug, self.fix),
                self._case("repaired", self.bug, self.fix),
                self._case("clean", self.fix, self.refactor),
                self._case("introduced", self.start, self.bug),
            ],
        }

    def run(self, *options, exits=0, clone=True, **how):
        __tracebackhide__ = True
        where = ["--selection", self._write("selection.yaml", self.selection), "--out", self.out, "--jobs", 1]
        where += ["--clone", f"acme/shop={self.repo.path}"] * clone
        return self.keeneye("eval", "run", *where, *options, exits=exits, **how)

    def run_registered(self, *options, ceiling=100, **how):
        """The shipped protocol, cut down to one case an arm."""
        __tracebackhide__ = True
        protocol = shipped("preregistration.yaml") | {
            "selection_digest": Selection.model_validate(self.selection).digest,
            "arms": {"pre-fix": 1, "repaired": 1, "clean": 1},
            "holdout": [],
            "ceiling_dollars": ceiling,
        }
        for threshold, bound in zip(protocol["thresholds"], (1, 0, 0.25, 60, 1), strict=True):
            threshold["value"], threshold["read_against"]["cases"] = bound, len(threshold["read_against"]["arms"])
        return self.run("--registered", "--registration", self._write("protocol.yaml", protocol), *options, **how)

    def report(self, name="exploratory"):
        return json.loads(write_report(self.out / name)["report.json"])

    def scores(self, setting="default"):
        return next(each for each in self.report()["settings"] if each["setting"] == setting)

    def results(self, name="exploratory"):
        return {path.stem: json.loads(path.read_text()) for path in (self.out / name).glob("results/*.json")}

    def _case(self, arm, parent, commit):
        defect = {
            "id": "division",
            "class": "correctness",
            "description": "A plan without months divides by nothing.",
            "labels": "model-labelled",
            "fixed_by": self.fix,
            "places": [{"file": FILE, "first": 10, "last": 10}],
        }
        commits = {"parent": parent, "commit": commit, "defects": [] if arm == "clean" else [defect]}
        return {"id": arm, "repository": "acme/shop", "language": "python", "arm": arm, "selected_by": "us"} | commits

    def _write(self, name, document):
        (path := self.folder / name).write_text(json.dumps(document))
        return path


def shipped(name):
    return YAML(typ="safe").load(asset(f"evals/{name}"))


def judge(request):
    """A remark describes the defect if it names the error, and is otherwise unsupported if it is a hunch."""
    if "report_relevance" in request.tools:
        notes = re.findall(r"^(N\d+)\n> (.*)", request.prompt, re.M)
        labels = [{"id": name, "reason": "Read.", "relevant": "default argument" in text} for name, text in notes]
        return call("report_relevance", notes=labels)
    labels = [
        {
            "id": name,
            "reason": "Read.",
            "describes": ["D1"] if "ZeroDivisionError" in text else [],
            "support": "unsupported" if "hunch" in text else "supported",
            "worth_reading": "trifle" not in text,
        }
        for name, text in re.findall(r"^(F\d+), at .*\n> (.*)", request.prompt, re.M)
    ]
    return call("report_labels", labels=labels)


def bugs(*findings):
    """The baseline's answer."""
    listed = [{"file": f["file"], "line": f["line"], "description": f"{f['title']}. {f['message']}"} for f in findings]
    return call("report_bugs", bugs=listed)
