import pytest

from bot.structure.classify import risk_score
from bot.structure.paths import is_source, is_test
from tests.support.repos import make_change


def riskiest_first(change):
    return [file.path for file in sorted(change.files, key=risk_score, reverse=True)]


def test_a_small_edit_to_source_comes_before_large_tests_and_prose(tmp_path):
    head = {"a_auth.md": "password\n" * 900, "b/test_auth.py": "assert token\n" * 900, "z.py": "x = 1\n"}
    assert riskiest_first(make_change(tmp_path, {}, head)) == ["z.py", "b/test_auth.py", "a_auth.md"]


def test_sensitive_names_removed_guards_and_size_each_raise_the_risk(tmp_path):
    base = {"guard.py": "if not user:\n    raise Denied\nrun()\n", "author.py": "a = 1\nb = 1\nrun()\n"}
    head = {"guard.py": "run()\n", "author.py": "run()\n", "userAuth.py": "c = 1\nd = 1\n", "big.py": "e = 1\n" * 20}
    assert riskiest_first(make_change(tmp_path, base, head)) == ["userAuth.py", "guard.py", "big.py", "author.py"]


@pytest.mark.parametrize("path", ["a_test.go", "test_a.py", "tests/a.rs", "a.spec.tsx", "CartTest.java", "a_spec.rb"])
def test_tests_are_known_by_each_languages_custom(path):
    assert is_test(path)
    assert is_source(path)


@pytest.mark.parametrize("path", ["latest.py", "contest/a.go", "attestation.ts", "Latest.java", "spec.py"])
def test_names_that_merely_contain_test_are_not_tests(path):
    assert not is_test(path)
