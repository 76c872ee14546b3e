from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.assets import asset
from bot.domain.finding import Principle
from bot.policy.exemplars import EXEMPLAR_FILE, Exemplar, builtin_exemplars, to_yaml
from bot.policy.locations import EXEMPLARS_PATH

ENTRY = """\
  - id: bounded-retry
    type: false-positive
    category: logic-error
    diff: |
      +\twhile not queue.try_put(job):
    verdict: every caller has a deadline
    principle: context-awareness
"""
EXEMPLAR = Exemplar(
    id="bounded-retry",
    type="false-positive",
    category="logic-error",
    diff="+\twhile not queue.try_put(job):\n",
    verdict="every caller has a deadline",
    principle="context-awareness",
)


def clean(text):
    parsed = EXEMPLAR_FILE.parse(text.encode(), EXEMPLARS_PATH)
    assert parsed.problems == ()
    return parsed.entries


@pytest.mark.parametrize(
    "text",
    [
        "exemplars:\n" + ENTRY,
        "\ufeffExemplars:\r\n" + ENTRY.replace("\n", "\r\n"),
        ENTRY,
        "exemplars:\n" + ENTRY.replace("- id", "  id"),
        ENTRY.replace("false-positive", "false_positive").replace("logic-error", "Logic Error"),
        ENTRY.replace("type:", "Type:") + "    paths:\n",
    ],
)
def test_an_entry_is_read_as_people_write_it(text):
    assert clean(text) == (EXEMPLAR,)


@pytest.mark.parametrize("text", ["", "# none yet\n", "exemplars:\n", "exemplars: []\n"])
def test_an_empty_file_has_no_exemplars(text):
    assert clean(text) == ()


@pytest.mark.parametrize("name", ["7", "007", "1.10", "2026-13-45", "no"])
def test_an_id_stays_as_it_was_typed(name):
    assert clean(ENTRY.replace("bounded-retry", name))[0].id == name


def test_paths_limit_where_an_exemplar_applies():
    [limited] = clean(ENTRY + "    paths: jobs/\n")
    assert limited.applies_to("jobs/retry.py")
    assert not limited.applies_to("web/retry.py")
    assert EXEMPLAR.applies_to("web/retry.py")


@pytest.mark.parametrize(
    ("entry", "line", "said"),
    [
        (ENTRY.replace("positive", "postive"), 2, "`false-postive` is not one of the choices. Did you mean `false-pos"),
        (ENTRY.replace("logic-error", "logic"), 3, "Did you mean `logic-error`?"),
        (ENTRY.replace("verdict", "verdcit"), 6, "Did you mean `verdict`?"),
        (ENTRY.replace("every caller has a deadline", ""), 6, "`verdict` is empty"),
        (ENTRY.replace("every caller has a deadline", "[fine]"), 6, "a list stands where text should"),
        (ENTRY.replace("    principle: context-awareness\n", ""), 1, "There is no `principle`"),
        (ENTRY + "    path: jobs/\n", 8, "Did you mean `paths`?"),
        (ENTRY + "    paths:\n      - jobs/\n      - '!'\n", 10, "not a gitignore pattern"),
        (ENTRY + "    paths:\n      jobs/\n      web/\n", 9, "a dash and a space"),
        (ENTRY + "    builtin: true\n", 8, "`builtin` is not a key"),
        (ENTRY + "    type: borderline\n", 8, "`type` appears twice"),
        (ENTRY.replace("bounded-retry", "First"), 1, "is used twice. Rename this one or that on line 2."),
        ("  - just words\n", 1, "Start each entry with `- id:`"),
    ],
)
def test_a_bad_entry_is_reported_and_the_others_still_count(entry, line, said):
    first, last = (ENTRY.replace("bounded-retry", name) for name in ("first", "last"))
    parsed = EXEMPLAR_FILE.parse(f"exemplars:\n{first}{entry}{last}".encode(), EXEMPLARS_PATH)
    [problem] = parsed.problems
    assert problem.line == 8 + line
    assert said in str(problem)
    assert [exemplar.id for exemplar in parsed.entries] == ["first", "last"]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("examplars:\n" + ENTRY, 1, "Did you mean `exemplars`?"),
        ("exemplars:\n" + ENTRY + "fail_on: major\n", 9, "`.github/keeneye.yaml`"),
        (ENTRY.replace("every caller", "fine: every caller"), 6, "second colon"),
        (ENTRY.replace("      +", "       context\n      +"), 6, "at least as far as the first"),
        pytest.param("#" * 500_001, 1, "larger than 500 kB", id="large"),
        (ENTRY + "    paths: [*.py]\n", 8, '`"*.py"`'),
    ],
)
def test_a_mistake_in_the_files_shape_names_the_fix(text, line, said):
    [problem] = EXEMPLAR_FILE.parse(text.encode(), EXEMPLARS_PATH).problems
    assert problem.line == line
    assert said in str(problem)


TEXT = st.text(" \n\t\r+-#:|'\"\\a\x1b\x85\u2028é😀", min_size=1, max_size=12).filter(str.strip)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(diff=TEXT, verdict=TEXT.map(str.strip))
@example(diff=" context\n+added\n", verdict="null")
def test_an_entry_can_be_pasted_into_an_existing_file(diff, verdict):
    exemplar = EXEMPLAR.model_copy(update={"id": "007", "diff": diff, "verdict": verdict, "paths": ("*.py",)})
    assert clean("exemplars:\n" + to_yaml(exemplar) + ENTRY) == (exemplar, EXEMPLAR)


def test_a_pasted_entry_looks_as_a_person_would_write_it():
    assert to_yaml(EXEMPLAR) == ENTRY


def test_the_built_in_bank_is_valid_balanced_and_covers_every_principle():
    bank = builtin_exemplars()
    assert EXEMPLAR_FILE.parse(asset("exemplars/review-exemplars.yaml").read_bytes(), EXEMPLARS_PATH).problems == ()
    assert Counter(each.type for each in bank) == {"true-positive": 14, "false-positive": 8, "borderline": 4}
    assert {each.principle for each in bank} == set(Principle)


def test_no_built_in_exemplar_can_be_cited_to_drop_a_bug_in_behaviour():
    excused = {each.category for each in builtin_exemplars() if each.type == "false-positive"}
    assert not excused & {"logic-error", "contract", "concurrency"}


@pytest.mark.parametrize("content", ["exemplars: [", "", "exemplars:\n  - {id: half}\n"])
def test_a_damaged_built_in_file_is_an_error(tmp_path, content):
    (file := tmp_path / "review-exemplars.yaml").write_text(content)
    with pytest.raises(RuntimeError, match="is damaged, so install Keeneye again"):
        EXEMPLAR_FILE.builtin(file)
