"""A small project, a change to it that holds one bug, and the finding about that bug.

The fakes use these by default, so that a test spells out only what it is about.
"""

FILE = "billing/invoice.py"

BEFORE = '''\
"""Invoices, in cents."""


def amount_due(invoice):
    return sum(line.cents for line in invoice.lines) - invoice.paid_cents
'''

BUGGY = f"""\
{BEFORE}

def instalment(invoice, months):
    due = amount_due(invoice)
    return due // months
"""

FIXED = BUGGY.replace("due // months", "due // max(months, 1)")

CALLER = """\
from billing import invoice


def plan_months(form):
    return int(form.get("months", 0))
"""

CALLER_FILE = "billing/plans.py"
GUARD = 'max(1, int(form.get("months", 1)))'
GUARDED_CALLER = CALLER.replace('int(form.get("months", 0))', GUARD)

BASE = {FILE: BEFORE, CALLER_FILE: CALLER, "README.md": "# Billing\n"}
CHANGE = {FILE: BUGGY}
FIX = {FILE: FIXED}

CONFIG = ".github/keeneye.yaml"

REAL_QUOTE = {"quote": 'return int(form.get("months", 0))', "quoteFile": CALLER_FILE}
"""Passes as a checked quote: `verdict("reject", **REAL_QUOTE)`."""


def finding(**changes):
    """The bug in CHANGE (major, confidence 0.9, line 10), as the model reports it, under the tool's field names.

    One key is the scripted model's own: `cue`, the text it must be shown before it reports this, in place of `quote`.
    """
    return {
        "severity": "major",
        "confidence": 0.9,
        "category": "logic-error",
        "file": FILE,
        "line": 10,
        "title": "A plan of zero months raises ZeroDivisionError",
        "message": "`plan_months` gives 0 when the field is left out, and `instalment` divides by it.",
        "quote": "return due // months",
        "evidence": {
            "codePathTraced": "plan_months() returns its default of 0, which reaches the division in instalment().",
            "failureScenario": "A customer sends the form without months, and the request fails.",
        },
    } | changes


def bugs(count, folder="rates", **changes):
    """The files and the findings of a change that has this many unrelated bugs, one to a file."""
    files = {f"{folder}/rate_{n:03}.py": f"def rate_{n}(total):\n    return total / base_{n}\n" for n in range(count)}
    findings = [
        finding(file=path, line=2, quote=f"return total / base_{n}", title=f"Rate {n:03} divides by zero", **changes)
        for n, path in enumerate(files)
    ]
    return files, findings
