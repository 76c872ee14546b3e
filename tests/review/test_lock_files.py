"""A change to a lock file, through the whole pipeline."""

import json

import pytest

HOME = "https://registry.example"


def lock(**versions):
    def entry(name, version, host=HOME):
        return {"version": version, "resolved": f"{host}/{name}/-/{name}-{version}.tgz", "license": "MIT"}

    packages = {f"node_modules/{name}": entry(name, *said.split()) for name, said in versions.items()}
    return json.dumps({"packages": packages}, indent=2)


BASE = {"package-lock.json": lock(pad="1.0.0", tiny="1.0.0"), "a.js": "import pad from 'pad';\n\npad(name, 8);\n"}


def test_the_finder_reads_a_summary_and_the_uses_of_a_bumped_package(review, model):
    report = review({"package-lock.json": lock(pad="2.0.0", fresh="1.0.0")}, BASE)
    shown = model.requests[0].text
    assert "- pad 1.0.0 to 2.0.0: major version changed\n- tiny 1.0.0: removed\n- fresh 1.0.0: added\n" in shown
    assert "## a.js: uses pad (major version changed)\n3|pad(name, 8);" in shown
    assert "license" not in shown
    assert (report.coverage.reviewed, report.coverage.skipped) == (("package-lock.json",), ())


def test_a_lock_file_that_is_only_rewritten_costs_nothing(review, model):
    report = review({"package-lock.json": BASE["package-lock.json"].replace("  ", "\t")}, BASE)
    assert ([file.reason for file in report.coverage.skipped], model.requests) == (["lock file"], [])


AWAY = "https://evil.example"


@pytest.mark.parametrize(
    ("packages", "manifest", "severities"),
    [
        ({"pad": f"1.0.0 {AWAY}", "tiny": f"1.0.0 {AWAY}"}, "", ["major"]),
        ({"pad": "1.0.0", "tiny": "1.0.0", "fresh": f"1.0.0 {AWAY}"}, "", ["major"]),
        ({"pad": f"1.0.0 {AWAY}", "tiny": "1.0.0"}, f"registry={AWAY}\n", ["minor"]),
        ({"pad": "1.0.0", "tiny": "1.0.0", "fresh": f"1.0.0 {AWAY}"}, f"registry={AWAY}\n", []),
    ],
)
def test_a_new_source_is_one_finding_though_the_model_is_silent(review, model, packages, manifest, severities):
    model.findings = []
    report = review({"package-lock.json": lock(**packages), ".npmrc": manifest}, BASE)
    assert [finding.severity for finding in report.findings] == severities
    assert all(AWAY in finding.quote and "`evil.example`" in finding.message for finding in report.findings)
