from bot.domain.report import StructureLimits
from bot.structure.metrics import structural_findings
from tests.support.repos import make_change

NEST = "".join(f"{'    ' * depth}if x > {depth} and x % 2:\n" for depth in range(1, 16)) + "    " * 16 + "return x\n"


def imports(count):
    return "".join(f"import m{n}\n" for n in range(count))


def findings(tmp_path, base, head, **limits):
    change = make_change(tmp_path, base, head)
    return structural_findings(change, change.files, StructureLimits(**limits))


def rules(found):
    return {(finding.file, finding.rule) for finding in found}


def test_each_rule_starts_exactly_at_its_limit(tmp_path):
    head = {
        "at_limit.py": "x = 1\n" * 300,
        "long.py": "x = 1\n" * 300 + "y = 2",
        "fourteen.py": imports(14) + "import m0\n",
        "fifteen.py": imports(15),
    }
    assert rules(findings(tmp_path, {}, head)) == {("long.py", "large-file"), ("fifteen.py", "high-coupling")}


def test_one_tangled_function_makes_a_file_complex_and_is_named(tmp_path):
    [finding] = findings(tmp_path, {}, {"a.py": "def easy():\n    pass\ndef route(x):\n" + NEST})
    assert finding.rule == "high-complexity"
    assert "route, at line 3" in finding.message


def test_a_flat_file_is_never_complex(tmp_path):
    flat = imports(100) + "".join(f"def step_{n}(x):\n    if x:\n        return {n}\n" for n in range(2000))
    assert rules(findings(tmp_path, {}, {"a.py": flat})) == {("a.py", "large-file"), ("a.py", "high-coupling")}


def test_a_finding_says_whether_this_change_crossed_the_limit(tmp_path):
    base = {"crossed.py": "a = 1\n" * 300, "over.py": "b = 1\n" * 400, "old.py": "c = 1\n" * 500}
    head = {"crossed.py": "a = 1\n" * 301, "over.py": "b = 1\n" * 390, "new.py": "d = 1\n" * 301}
    moved = {"old.py": None, "moved.py": "c = 1\n" * 501}
    assert {it.file: (it.introduced, it.message) for it in findings(tmp_path, base, head | moved)} == {
        "crossed.py": (True, "301 lines (flagged above 300). This change crossed the limit, from 300."),
        "over.py": (False, "390 lines (flagged above 300). The file was already over the limit, at 400."),
        "moved.py": (False, "501 lines (flagged above 300). The file was already over the limit, at 500."),
        "new.py": (True, "301 lines (flagged above 300). This change adds the file."),
    }


def test_the_limits_are_configurable(tmp_path):
    head = {"a.py": imports(3)}
    assert len(findings(tmp_path, {}, head, complexity=1, lines=2, imports=3)) == 3
    assert findings(tmp_path, {}, head, complexity=2, lines=3, imports=4) == []


def test_prose_data_deletions_and_pure_moves_get_no_findings(tmp_path):
    base = {"gone.py": "a = 1\n" * 400, "old.py": "b = 1\n" * 400}
    head = {"gone.py": None, "old.py": None, "new.py": base["old.py"], "a.md": imports(400), "a.json": "1\n" * 400}
    assert findings(tmp_path, base, head) == []
