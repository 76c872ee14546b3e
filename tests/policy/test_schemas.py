"""What editors and pre-commit are given."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from bot.cli.commands.policy import SchemaName
from bot.policy.files import problems_in
from bot.policy.locations import policy_kind_of, policy_kind_of_name
from bot.policy.schemas import schema_of

ROOT = Path(__file__).parents[2]
EXEMPLAR = "id: a, type: borderline, category: design, diff: x, verdict: y, principle: evidence-first"


def committed(name):
    return (ROOT / f"schemas/{name}.schema.json").read_text()


def errors(name, text):
    validator = Draft7Validator(json.loads(committed(name)))
    return [error.message for error in validator.iter_errors(YAML(typ="safe").load(text))]


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        for inner in schema.values():
            yield from keys_in(inner)


@pytest.mark.parametrize("name", SchemaName)
def test_a_schema_is_current_valid_and_described(name):
    assert committed(name) == schema_of(name), f"run: keeneye schema {name} > schemas/{name}.schema.json"
    schema = json.loads(committed(name))
    Draft7Validator.check_schema(schema)
    assert {"description" in value for _, value in keys_in(schema)} == {True}


def test_the_command_prints_it(keeneye):
    assert keeneye("schema", "review-exemplars", exits=0).stdout == committed("review-exemplars")


def test_the_documented_examples_and_the_built_in_entries_are_accepted():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    pages = pages.replace("# acme/.keeneye/keeneye.yaml", "# keeneye-organisation.yaml")
    examples = re.findall(rf"```yaml\n# (?:\.github/)?({'|'.join(SchemaName)})\.yaml\n(.*?)```", pages, re.S)
    assert {name for name, _ in examples} == set(SchemaName)
    examples.append(("review-exemplars", (ROOT / "exemplars/review-exemplars.yaml").read_text()))
    examples.append(("review-knowledge", (ROOT / "exemplars/knowledge/go.yaml").read_text()))

    assert [error for name, text in examples for error in errors(name, text)] == []


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "keeneye",
            [
                *("", "effort:", "fail_on: never", "ignore: docs/", "skip_authors: []", "structure: {complexity: 10}"),
                *("ci: {covers: auto}", "ci: {covers: [lint, tests]}", "ci: {covers: {lint: true, types: [src/]}}"),
            ],
            [
                *("efort: deep", "fail_on: majr", "max_comments: 31", "strict: maybe", "- drafts"),
                *("structure: {complexity: 11}", "structure: {lines: 0}", "ci: {wait: 1}", "ci: {covers: {lnt: true}}"),
            ],
        ),
        (
            "review-exemplars",
            ["exemplars:", f"exemplars: [{{{EXEMPLAR}, paths: jobs/}}]"],
            [
                "exemplars: [{id: a}]",
                f"examples: [{{{EXEMPLAR}}}]",
                f"exemplars: [{{{EXEMPLAR}, builtin: true}}]",
                f"exemplars: [{{{EXEMPLAR.replace('design', 'taste')}}}]",
            ],
        ),
        (
            "review-knowledge",
            ["knowledge: [{id: a, title: t, text: x, keywords: refund, languages: go}]"],
            ["knowledge: [{id: a, title: t, text: x, keywords: [refund], languages: [cobol]}]"],
        ),
    ],
)
def test_a_schema_agrees_with_keeneye_check(name, good, bad):
    file = f"{name}.yaml"
    assert [text for text in good + bad if errors(name, text)] == bad
    assert [text for text in good + bad if problems_in(file, text.encode(), policy_kind_of_name(file))] == bad


def test_the_pre_commit_hook_takes_exactly_the_policy_files():
    hook, _ = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    names = ("keeneye.yaml", ".keeneye.yml", "Review_Exemplars.YML", "review-knowledge.yaml", "keeneye.json", "ci.yaml")
    paths = [folder + name for folder in ("", ".github/", ".ai-sdlc/", "docs/", ".github/workflows/") for name in names]

    assert [path for path in paths if re.search(hook["files"], path)] == list(filter(policy_kind_of, paths))
