import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.ci import Concern
from bot.domain.finding import Severity
from bot.domain.report import StructureLimits
from bot.policy.config import CiConfig, Config, Effort, Override
from bot.policy.config_file import parse_config

EVERY_KEY = """\
fail_on: major
strict: true
effort: deep
ignore:
  - "*.lock"
  - café/
drafts: true
skip_authors: [release-bot]
skip_labels: [wip]
skip_base_branches: [release/*]
comment_on: major
max_comments: 5
structure:
  complexity: 8
  lines: 500
  imports: 20
ci:
  covers:
    lint:
    types: [src/]
  wait_seconds: 90
knowledge: true
learning: false
overrides:
  - paths: [payments/]
    effort: quick
"""
EVERY_VALUE = Config(
    fail_on=Severity.MAJOR,
    strict=True,
    effort=Effort.DEEP,
    ignore=("*.lock", "café/"),
    drafts=True,
    skip_authors=("release-bot",),
    skip_labels=("wip",),
    skip_base_branches=("release/*",),
    comment_on=Severity.MAJOR,
    max_comments=5,
    structure=StructureLimits(complexity=8, lines=500, imports=20),
    ci=CiConfig(covers={Concern.LINT: ("**",), Concern.TYPES: ("src/",)}, wait_seconds=90),
    knowledge=True,
    learning=False,
    overrides=(Override(paths=("payments/",), effort=Effort.QUICK),),
)


def clean(content):
    parsed = parse_config(content.encode() if isinstance(content, str) else content)
    assert parsed.problems == ()
    assert parsed.ok
    return parsed.config


def test_the_sample_changes_every_setting():
    assert [key for key, default in Config() if getattr(EVERY_VALUE, key) == default] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_key_is_read_however_the_file_was_saved(encoding, newline):
    assert clean(EVERY_KEY.replace("\n", newline).encode(encoding)) == EVERY_VALUE


@pytest.mark.parametrize("config", [Config(), EVERY_VALUE, Config(ci=CiConfig(covers={}), skip_authors=())])
def test_a_config_survives_being_stored_as_json(config):
    assert Config.model_validate(json.loads(json.dumps(config.model_dump(mode="json")))) == config


def test_every_key_is_described_in_the_schema():
    schema = Config.model_json_schema()
    described = [*schema["properties"].values(), *schema["$defs"]["CiConfig"]["properties"].values()]
    assert all(key["description"] for key in described)


@pytest.mark.parametrize(
    "text", ["", "\n", "# later\n", "---\n", "{}", "fail_on:\nignore:\nci:\nskip_authors:\n", "effort: null", "ci: ~"]
)
def test_nothing_said_means_the_defaults(text):
    assert clean(text) == Config()


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("Fail-On: MAJOR", "fail_on", Severity.MAJOR),
        ("failOn: “minor”", "fail_on", Severity.MINOR),
        ("fail_on:\tmajor\t# gate\n\t\n", "fail_on", Severity.MAJOR),
        ("---\nfail_on: major\n---\n", "fail_on", Severity.MAJOR),
        *[(f"fail_on: {word}", "fail_on", None) for word in ("never", "off", "False", "no", "none")],
        *[(f"strict: {word}", "strict", True) for word in ("yes", "On", "TRUE", "'true'")],
        *[(f"learning: {word}", "learning", False) for word in ("no", "OFF", "false")],
        ("Comment-On: Major", "comment_on", Severity.MAJOR),
        ("comment_on: all", "comment_on", Severity.SUGGESTION),
        ("comment_on:", "comment_on", Severity.MINOR),
        ("max_comments: '0'", "max_comments", 0),
        ("ignore: dist/", "ignore", ("dist/",)),
        ("ignore: dist/, my docs/", "ignore", ("dist/", "my docs/")),
        ("ignore: |\n  *.lock\n  dist/\n", "ignore", ("*.lock", "dist/")),
        ("ignore: [2024, ./docs]", "ignore", ("2024", "/docs")),
        ("ignore:\n  - dist/\n  -\n", "ignore", ("dist/",)),
        ("skip_authors: []", "skip_authors", ()),
        ("skip_authors: '@maria'", "skip_authors", ("maria",)),
    ],
)
def test_obvious_forms_work_as_meant(text, key, value):
    assert getattr(clean(text), key) == value


@pytest.mark.parametrize(
    ("written", "covers"),
    [
        ("", None),
        ("auto", None),
        ("[]", {}),
        ("none", {}),
        ("Lint", {"lint": ("**",)}),
        ("[format, test, typecheck]", {"format": ("**",), "tests": ("**",), "types": ("**",)}),
        ("{lint: true, types: false, tests: []}", {"lint": ("**",)}),
        ("{lint: src/, formatter: [web/]}", {"lint": ("src/",), "format": ("web/",)}),
        ("{lint: src/, style: [web/]}", {"lint": ("src/", "web/")}),
        ("[lint, {types: src/}]", {"lint": ("**",), "types": ("src/",)}),
    ],
)
def test_ci_covers_becomes_a_mapping_from_concern_to_patterns(written, covers):
    assert clean(f"ci:\n  covers: {written}\n").ci.covers == covers


def test_authors_match_in_any_case_with_or_without_the_bot_suffix():
    config = clean("skip_authors: [Release, 'sync[bot]']")
    assert [config.skips_author(login) for login in ("release[bot]", "SYNC", "releaser")] == [True, True, False]
    assert not config.skips_author("dependabot[bot]")
    assert Config().skips_author("dependabot[bot]")


def test_ignore_follows_gitignore_rules():
    config = clean("ignore: ['*.lock', '!keep.lock', ./docs]")
    paths = ["a/uv.lock", "keep.lock", "docs/a.md", "web/docs/a.md"]
    assert [path for path in paths if config.ignores(path)] == ["a/uv.lock", "docs/a.md"]


def test_variables_are_not_expanded():
    assert clean("ignore: ['${HOME}', '{{ 7 * 7 }}']").ignore == ("${HOME}", "{{ 7 * 7 }}")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("efort: deep", 2, "Did you mean `effort`?"),
        ("effort: depe", 2, "Did you mean `deep`?"),
        ("effort: maximum", 2, "Use `quick`, `standard` or `deep`."),
        ("covers: lint", 2, "`covers` belongs under `ci:`"),
        ("ci.wait_seconds: 5", 2, "`wait_seconds` belongs under `ci:`"),
        ("ci:\n  knowledge: true", 3, "`knowledge` belongs at the top level"),
        ("review:\n  effort: deep", 2, "Remove this level"),
        ("ci:\n\u00a0\u00a0covers: lint", 3, "non-breaking spaces"),
        ("instructions: be brief", 2, "`REVIEW.md`"),
        ("exemplars: []", 2, "`review-exemplars.yaml`"),
        ("Drafts: no", 2, "appears twice in the config. Merge it with line 1."),
        ("comment_on: suggestions", 2, "Did you mean `suggestion`?"),
        ("comment_on: high", 2, "Use `critical`, `major`, `minor` or `suggestion`."),
        ("comment_on: [critical, major]", 2, "Use `critical`, `major`, `minor` or `suggestion`."),
        ("comment_on: never", 2, "set `max_comments: 0` for no inline ones."),
        ("comments_on: major", 2, "Did you mean `comment_on`?"),
        ("max_comments: 31", 2, "Write 30 or less."),
        ("max_comments: -1", 2, "Write 0 or more."),
        ("ci:\n  wait_seconds: 5m", 3, "`5m` is not a whole number"),
        ("learning: sometimes", 2, "Write `true` or `false`."),
        ("structure: off", 2, "Indent `complexity`, `lines` or `imports` under it"),
        ("structure:\n  complexity: 15", 3, "from 1 to 10"),
        ("structure:\n  lines: 0", 3, "Write 1 or more."),
        ("ignore: src\\gen", 2, "Write `/`"),
        ("ignore: '*.{js,ts}'", 2, "one pattern for each"),
        ("ignore: '[z-a]'", 2, "not a gitignore pattern"),
        ("ignore:\n  dist/\n  build/", 3, "a dash and a space"),
        ("skip_authors: '*bot'", 2, "not a GitHub login"),
    ],
)
def test_one_mistake_is_named_with_its_line_and_costs_nothing_else(text, line, said):
    parsed = parse_config(f"drafts: true\n{text}\nfail_on: minor\n".encode())
    [problem] = parsed.problems
    assert problem.line == line
    assert said in str(problem)
    assert parsed.config == Config(drafts=True, fail_on=Severity.MINOR)
    assert parsed.ok


def test_a_bad_item_leaves_its_neighbours():
    parsed = parse_config(
        b"ignore:\n  - a/\n  - '!'\n  - b/\n"
        b"ci:\n  covers:\n    lnt:\n      - x\n    types:\n      - '!'\n      - src/\n    types: web/\n"
    )
    assert [problem.line for problem in parsed.problems] == [3, 7, 10, 12]
    assert (parsed.config.ignore, parsed.config.ci.covers) == (("a/", "b/"), {"types": ("src/",)})


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("ignore:\n  - *.lock\n", 2, 'Put it in quotes: `"*.lock"`.'),
        ("ignore: [a, **/gen]\n", 1, 'Put it in quotes: `"**/gen"`.'),
        ("ignore:\n  - a\n  - !keep.lock\n", 3, 'Put it in quotes: `"!keep.lock"`.'),
        ("skip_authors:\n  - @maria\n", 2, 'Put it in quotes: `"@maria"`.'),
        ("skip_authors: [dependabot[bot]]\n", 1, "in quotes"),
        ("ci:\n\tcovers: lint\n", 2, "Indent with spaces."),
        ("drafts: no\nignore: [a,\n  b\nstrict: yes\n", 2, "Close the list"),
        ("ignore: 'a\nstrict: yes\n", 1, "Close the quote."),
        ('ignore: "src\\gen"\n', 1, "single quotes"),
        ("effort:deep\nstrict: yes\n", 1, "no space after its colon"),
        ("strict: yes\neffort:deep\ndrafts: no\n", 2, "no space after its colon"),
        ("drafts: no\n<<<<<<< HEAD\nstrict: yes\n", 2, "merge conflict"),
        ("effort: deep\n  strict: yes\n", 2, "indentation"),
        ("effort:\u00a0deep\nstrict: yes\n", 1, "non-breaking space"),
        ("```yaml\nstrict: yes\n```\n", 1, "Markdown code fence"),
        ("- effort: deep\n", 1, "no leading dash"),
        ("drafts: no\n---\nstrict: yes\n", 3, "Remove the `---`"),
        ("drafts: no\nstrict: \x1b\n", 2, "U+001B"),
        ('drafts: no\nignore: "\\UFFFFFFFF"\n', 2, "out of range"),
        ("%YAML 1.3\n---\n", 1, "out of range"),
        ("drafts: !!python/object/apply:len [[]]\n", 1, "no YAML tags"),
        ("a: &a [x, x]\nb: &b [*a, *a]\n", 2, "no YAML aliases"),
        pytest.param("ignore: " + "[" * 5000, 1, "nested more than 20 deep", id="deep"),
        pytest.param("#" * 50_001, 1, "larger than 50 kB", id="large"),
        pytest.param("ignore: [" + "a," * 20_000 + "]", 1, "more than 20,000 values", id="many"),
    ],
)
def test_an_unreadable_file_names_its_line_and_the_fix(text, line, said):
    parsed = parse_config(text.encode())
    [problem] = parsed.problems
    assert problem.line == line
    assert said in str(problem)
    assert not parsed.ok


def test_a_value_in_a_message_is_short_and_inert():
    [problem] = parse_config(b'effort: "`\\e[31m\\n' + b"x" * 500 + b'"').problems
    assert problem.cause.isprintable()
    assert problem.cause.count("`") == 4
    assert len(problem.cause) < 120


def test_a_flood_of_problems_is_cut_short():
    problems = parse_config("".join(f"key{n}: x\n" for n in range(200)).encode()).problems
    assert (len(problems), problems[-1].cause) == (51, "There are more problems from here on.")


PIECES = [*Config.model_fields, "covers", "lines", "lint", "major", "off", "7", ": ", ":", "\n", "\n  ", "- ", "\t"]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*PIECES, *"[]{},'\"*&!|>#?%\\"]), max_size=25).map("".join))
def test_any_text_gives_a_storable_config_and_lines_within_the_file(text):
    parsed = parse_config(text.encode())
    assert Config.model_validate(parsed.config.model_dump(mode="json")) == parsed.config
    assert all(1 <= problem.line <= text.count("\n") + 1 for problem in parsed.problems)


@pytest.mark.parametrize(
    "text",
    [
        "ignore: ['gen/', '!gen/{a,b}/']",
        "ignore:\n  - gen/\n  - other/\n    - '!gen/a/'",
        "ci: {covers: {lint: ['**', '!{a,b}/']}}",
        "ci: {covers: [{lint: ['**', '!{a,b}/']}]}",
    ],
)
def test_patterns_whose_exclusion_is_bad_exempt_nothing(text):
    parsed = parse_config(text.encode())

    assert parsed.problems
    assert not parsed.config.ignore
    assert "lint" not in (parsed.config.ci.covers or {})
