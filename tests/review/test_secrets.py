"""No credential reaches the model or the Report, and one that a change adds is a finding whatever the model does."""

import json

import pytest

from bot.domain.ci import CheckResult, CheckState
from bot.domain.intent import Intent
from tests.support.credentials import BEGIN, END, made_up
from tests.support.model import call, finding, http_error, report, verdict

GITHUB, KEY, AWS = made_up("github"), made_up("private-key"), made_up("aws")
FILE, LINE = "billing/client.py", GITHUB.text.strip()
MASKED = 'client = Client("[redacted]")'
KEY_LINES = KEY.text.split("\n")[1:-2]


def claim(**fields):
    return finding(**{"file": FILE, "line": 1, "quote": MASKED, "suggestion": None} | fields)


def everything_sent(model):
    return "\n".join(request.text for request in model.requests)


@pytest.mark.parametrize("reply", [report(), http_error(400)], ids=["silent", "failing"])
def test_a_committed_token_fails_the_gate_whatever_the_model_does(review, model, reply):
    model.always("find", reply)
    result = review({FILE: GITHUB.text}, config="fail_on: critical")
    [found] = result.findings
    assert (result.verdict, found.category, found.line, found.quote) == ("fail", "security", 1, MASKED)
    assert "history keeps it" in found.message
    assert set(model.stages) <= {"find", "sweep"}
    assert GITHUB.secret not in everything_sent(model) + result.model_dump_json()


def test_the_models_own_report_is_merged_and_another_flaw_on_the_line_stands(review, model):
    own = claim(category="security", title="A token is hard-coded", message=f"Anyone can read `{LINE}`.", quote=LINE)
    other = claim(category="security", title="The token is sent without TLS", message="The client uses HTTP.")
    model.on("find", report(own, other))
    result = review({FILE: GITHUB.text})
    assert [each.title for each in result.findings] == ["Rotate and remove this committed credential", other["title"]]
    assert [(each.stage, each.tags) for each in result.suppressed] == [("repeats", ("repeat",))]
    assert GITHUB.secret not in everything_sent(model) + result.model_dump_json()


def test_one_value_is_one_finding_and_stands_where_the_gate_is(review, model):
    config = "overrides:\n  - paths: [billing/]\n    fail_on: major\n"
    result = review({"a.py": GITHUB.text, FILE: GITHUB.text * 2}, config=config)
    assert (result.verdict, [(each.file, each.line) for each in result.findings]) == ("fail", [(FILE, 1)])


def test_one_that_a_notebook_printed_is_placed_on_its_cell(review, model):
    def notebook(printed):
        output = {"name": "stdout", "output_type": "stream", "text": [printed]}
        cell = {"cell_type": "code", "execution_count": 1, "id": "a", "metadata": {}, "outputs": [output]}
        cells = [cell | {"source": ["show(client)"]}]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)

    [found] = review({"a.ipynb": (text := notebook(LINE))}, {"a.ipynb": notebook("ok")}).findings
    assert ("show(client)" in text.split("\n")[found.line - 1], "[redacted]" in found.quote) == (True, True)


def test_many_credentials_are_all_counted_in_few_findings(review, model):
    model.findings = []
    tokens = "".join(LINE.replace(GITHUB.secret[:2], f"{n:02}") + "\n" for n in range(30))
    titles = [each.title for each in review({FILE: tokens}).findings]
    assert (len(titles), titles[-1]) == (21, "Rotate and remove 10 more committed credentials")


def test_nothing_that_the_model_is_shown_or_reads_holds_a_secret(review, model):
    long_key = "\n".join([BEGIN, *(line[n:] + line[:n] for n in range(40) for line in KEY_LINES), END, ""])
    keys = f'def signing_key():\n    return """\n{KEY.text}"""\n'
    base = {
        "CLAUDE.md": f"Log in with {LINE}",
        "old.pem": KEY.text,
        "tests/long.pem": long_key,
        "billing/keys.py": keys,
        FILE: AWS.text,
    }
    change = {FILE: "key = signing_key()\n", "tests/long.pem": long_key.replace(KEY_LINES[1][20:], "B" * 44, 1)}
    reads = [
        call("read_file", path="old.pem", start_line=3, end_line=3),
        call("read_file", path=FILE, side="base"),
        call("search", pattern=".*", path="old.pem"),
        call("find_symbol", name="signing_key"),
    ]
    model.on("find", sum(reads[1:], reads[0]), report())
    checks = [CheckResult(name="tests", state=CheckState.FAILED, summary=f"401 for {LINE}")]
    review(change, base, intent=Intent(title="Use it", description=f"Was {LINE}\n{KEY.text}"), checks=checks)

    sent = everything_sent(model)
    for secret in (GITHUB.secret, AWS.secret, *(line[44:60] for line in KEY_LINES)):
        assert secret not in sent
    for kept in (
        "3|[redacted]",
        "old.pem:3|[redacted]",
        '-2|aws_secret_access_key = "[redacted]"',
        "401 for",
        "Log in",
    ):
        assert kept in sent


def test_a_finding_on_a_masked_line_is_grounded_and_suggests_no_mask(review, model):
    model.on("find", report(claim(line=9, suggestion='client = Client("[redacted]", timeout=5)')))
    [found] = review(
        {"tests/a.py": f"import os\n{GITHUB.text}", FILE: f"\n{GITHUB.text}"}, {FILE: GITHUB.text}
    ).findings
    assert (found.line, found.quote, found.suggestion) == (2, MASKED, None)


@pytest.mark.parametrize("suggestion", [MASKED.replace(")", ", 5)"), LINE.replace(")", ", 5)")])
def test_no_suggestion_holds_a_mask_or_a_secret(review, model, suggestion):
    model.on("find", report(claim(file="tests/a.py", suggestion=suggestion)))
    [found] = review({"tests/a.py": GITHUB.text}).findings
    assert found.suggestion is None


def test_a_masked_line_is_no_proof_against_its_own_finding(review, model):
    model.on("find", report(claim(file="tests/a.py", severity="critical")))
    model.on("second-look", verdict("reject", quote=MASKED, quoteFile="tests/a.py"))
    assert len(review({"tests/a.py": GITHUB.text}).findings) == 1


@pytest.mark.parametrize(
    ("line", "password"),
    [('password = "swordfish"', "swordfish"), ('connect("db.internal", "app", "hunter2")', "hunter2")],
)
def test_a_plain_password_that_the_model_repeats_is_redacted_everywhere(review, model, line, password):
    said = claim(category="security", title="The password is hard-coded", message=f"It is {password}.", quote=line)
    model.on("find", report(said, summary=f"Logs in with {password}."))
    result = review({FILE: f"{line}\n"})
    assert result.findings[0].quote == line.replace(password, "[redacted]")
    assert password not in result.model_dump_json()


def test_the_model_reports_a_plain_password_that_it_never_sees(review, model):
    masked = 'password = "[redacted]"'
    model.on("find", report(claim(category="security", title="The password is hard-coded", quote=masked)))
    [found] = review({FILE: 'import db\npassword = "swordfish"\n'}).findings
    assert (found.line, found.quote) == (2, masked)
    assert "swordfish" not in everything_sent(model)
