"""`keeneye events import` and `keeneye calibrate`."""

import gzip
import json
import subprocess

import pytest

from bot.cli.events import sarif_events
from bot.cli.formats.sarif_input import read_runs
from bot.cli.input_files import JsonDocument, read_documents
from bot.domain.errors import InputError
from tests.support.cli import EXECUTABLE
from tests.support.past import exported, history, lines

TEAM = "--team", "acme/shop"


def result(rule, line=1, **fields):
    place = {"artifactLocation": {"uri": "src/my%20app.py"}, "region": {"startLine": line}}
    return {"ruleId": rule, "message": {"text": "Too long"}, "locations": [{"physicalLocation": place}]} | fields


def log(*results, rules=(), **run):
    tool = {"driver": {"name": "lint", "version": "1.2", "rules": list(rules)}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": list(results)} | run]}


def read(*results, **run):
    return read_runs(JsonDocument("a.sarif:1", log(*results, **run)))[0].results


def test_rated_results_silence_their_rule_and_the_rest_of_the_file_stays(keeneye, tmp_path):
    long_lines, other = [result("long", n) for n in range(1, 7)], result("unused", fixes=[], custom={"é": 1.5})
    whole = log(*long_lines, other, invocations=[{"executionSuccessful": True}])
    (tmp_path / "a.sarif").write_text(json.dumps(whole))
    listing = keeneye("events", "import", "a.sarif", *TEAM, exits=0).stdout.splitlines()
    assert listing[0].endswith("src/my app.py:1  long  Too long")
    assert keeneye("calibrate", "a.sarif", *TEAM, exits=0).json == whole
    for row in listing[:6]:
        keeneye("feedback", row.split()[0], "noise", exits=0)
    kept = keeneye("calibrate", "-", *TEAM, "--suppressed", "out.sarif", stdin=json.dumps(whole), exits=0).json
    assert kept == log(other, invocations=[{"executionSuccessful": True}])
    taken = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert ["threshold" in each.pop("suppressions")[0]["justification"] for each in taken] == [True] * 6
    assert taken == long_lines


def test_filtering_in_place_keeps_the_file_when_it_cannot_be_written(keeneye, tmp_path):
    whole, file = log(result("long", custom="x" * 3_000_000)), tmp_path / "a.sarif"
    file.write_text(json.dumps(whole))
    file.chmod(0o644)
    in_place = "calibrate", "a.sarif", "--output", "a.sarif"
    keeneye(*in_place, exits=0)
    small_disk = ["sh", "-c", 'ulimit -f 2000; exec "$@"', "sh", EXECUTABLE, *in_place]
    failed = subprocess.run(small_disk, cwd=tmp_path, env=keeneye.env, capture_output=True, text=True)
    assert "Cannot write a.sarif" in failed.stderr
    assert (json.loads(file.read_text()) == whole, file.stat().st_mode & 0o777) == (True, 0o644)
    assert "its own file" in keeneye("calibrate", "a.sarif", "--suppressed", "-", exits=2).stderr


def test_the_same_results_count_once_whenever_the_tool_ran(keeneye):
    for time in ("10:00", "11:00"):
        sarif = log(result("long"), result("long"), invocations=[{"startTimeUtc": time}])
        done = keeneye("events", "import", "-", *TEAM, stdin=json.dumps(sarif), exits=0)
    assert "3 had been recorded before" in done.stdout
    assert [event["type"] for event in exported(keeneye)] == ["analysis_completed", *["finding_created"] * 2]


def test_confident_critical_and_security_results_are_kept(keeneye):
    past = [event for rule in ("a", "b", "c") for event in history(["noise"] * 6, rule_id=rule, confidence=0.6)]
    keeneye("events", "import", "-", stdin=lines(past), exits=0)
    rules = [{"id": "b", "properties": {"tags": ["security"]}}, {"id": "c", "properties": {"kind": "flake8-bandit"}}]
    critical = result("a", rank=10, properties={"severity": "critical"})
    kept = [result("a"), result("a", rank=61), critical, result("b", rank=10), result("c", rank=10)]
    sarif = log(*kept, result("a", rank=60), result("a", properties={"confidence": 0.2}), rules=rules)
    assert keeneye("calibrate", "-", *TEAM, stdin=json.dumps(sarif), exits=0).json == log(*kept, rules=rules)


def test_votes_never_silence_a_security_scanner_that_tags_nothing(keeneye):
    whole = log(*(result("generic-api-key", n) for n in range(1, 9)))
    whole["runs"][0]["tool"]["driver"]["name"] = "Gitleaks"
    for row in keeneye("events", "import", "-", *TEAM, stdin=json.dumps(whole), exits=0).stdout.splitlines()[:8]:
        keeneye("feedback", row.split()[0], "noise", exits=0)
    unnamed = log(result("generic-api-key"))
    assert keeneye("calibrate", "-", *TEAM, stdin=json.dumps(unnamed), exits=0).json == unnamed  # it has no threshold

    keeneye("events", "import", "-", stdin=lines(history(["noise"] * 8, rule_id="jwt", confidence=1)), exits=0)
    whole["runs"][0]["results"] = [result("jwt")]
    assert keeneye("calibrate", "-", *TEAM, stdin=json.dumps(whole), exits=0).json == whole


def test_a_result_may_point_to_its_rule_message_and_file():
    rule = {"id": "r", "messageStrings": {"m": {"text": "{0} in {{x}}"}}, "defaultConfiguration": {"level": "error"}}
    place = {"physicalLocation": {"artifactLocation": {"index": 0}}}
    pointing = {"ruleId": None, "ruleIndex": 0, "message": {"id": "m", "arguments": ["y"]}, "locations": [place]}
    full, bare = read(pointing, {"message": {"text": "?"}}, rules=[rule], artifacts=[{"location": {"uri": "a.TS"}}])
    assert full.fields[:5] == ("r", 1, "major", "y in {x}", ".ts")
    assert (bare.fields.rule_id, bare.file, bare.start_line) == ("unknown", "", 0)


def test_a_bad_result_is_named():
    with pytest.raises(InputError, match=r"a.sarif:1: runs\[0\].results\[1\].message: Field required"):
        read(result("a"), {"ruleId": "b"})


@pytest.mark.first_run
def test_an_import_makes_the_data_folder_for_its_owner_alone(keeneye):
    keeneye("events", "import", "-", *TEAM, stdin=json.dumps(log(result("long"))), exits=0)
    assert keeneye.data_folder_mode == 0o700


def test_an_export_can_be_imported_elsewhere_and_counts_once(keeneye, tmp_path):
    keeneye("events", "import", "-", stdin=lines(history(["noise"]) + history(["useful"], team="b/c")), exits=0)
    export, env = keeneye("events", "export").stdout, {"KEENEYE_DATA_DIR": tmp_path / "elsewhere"}
    assert "merge the 2 teams" in keeneye("events", "import", "-", *TEAM, stdin=export, env=env, exits=2).stderr
    for form in (export, json.dumps([json.loads(line) for line in export.splitlines()])):
        keeneye("events", "import", "-", stdin=form, env=env, exits=0)
    assert keeneye("events", "export", env=env).stdout == export


def test_a_mistyped_team_is_no_empty_export(keeneye):
    assert "no team 'acme/shpo'" in keeneye("events", "export", "--team", "acme/shpo", exits=2).stderr


def test_one_bad_line_stops_the_whole_import(keeneye, tmp_path):
    events = history(["noise", "noisy"])
    del events[2]["timestamp"]
    (tmp_path / "e.jsonl").write_text(lines(events))
    said = keeneye("events", "import", "e.jsonl", exits=2).stderr
    assert ("e.jsonl:3: timestamp" in said, "e.jsonl:4: payload.verdict" in said) == (True, True)
    assert exported(keeneye) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_windows_and_jq_write_them(tmp_path, encoding):
    (tmp_path / "e").write_bytes('{"a": "é\u2028"}\r\n\r\n{\r\n  "b": 2\r\n}\r\n'.encode(encoding))
    found = [(place[-2:], value) for place, value in read_documents(str(tmp_path / "e"))]
    assert found == [(":1", {"a": "é\u2028"}), (":3", {"b": 2})]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{}\n{"a": 1\n{}\n', "e:2: The JSON that starts here is cut short"),
        (b'{}\n{\n"a": oops}', "e:3: This is not JSON"),
        (gzip.compress(b"{}", mtime=0), "e: This is not text. If it is compressed"),
        (b"[" * 100_000, "e:1: It is nested too deeply"),
    ],
    ids=["cut", "syntax", "compressed", "deep"],
)
def test_broken_json_is_placed(tmp_path, content, said):
    (tmp_path / "e").write_bytes(content)
    with pytest.raises(InputError, match=said):
        read_documents(str(tmp_path / "e"))


def test_an_import_whose_findings_do_not_say_security_is_known_by_its_scanner(keeneye):
    whole = log(*(result("generic-api-key", n) for n in range(1, 9)))
    whole["runs"][0]["tool"]["driver"]["name"] = "Gitleaks"
    [run] = read_runs(JsonDocument("a.sarif", whole))
    older = [event.model_dump(mode="json") for event in sarif_events(run, TEAM[1])]
    for event in older[1:]:
        del event["payload"]["security"]
        about = {name: event["payload"][name] for name in ("result_id", "finding_index", "rule_id")}
        vote = {"event_id": f"vote-{event['event_id']}", "type": "feedback_received"}
        older.append(event | vote | {"payload": about | {"verdict": "noise"}})
    keeneye("events", "import", "-", stdin=json.dumps(older), exits=0)
    [profile] = keeneye("stats", *TEAM, "--format", "json", exits=0).json["profiles"]
    assert (profile["noise_count"], profile["suppress_below"]) == (8, 0)
