from collections import Counter

import pytest

from bot.assets import asset
from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.knowledge import KNOWLEDGE_FILE, KnowledgeEntry, builtin_knowledge
from bot.policy.load import load_policy, policy_status
from tests.support.repos import Symlink, make_change, make_snapshot

ON = {".github/keeneye.yaml": "knowledge: true\n"}
FILE = "review-knowledge.yaml"
ENTRY = """\
  - id: cents
    languages: [python, go]
    title: Amounts are in cents
    text: >
      A float loses money.
    keywords: [charge, refund]
"""
CENTS = KnowledgeEntry(
    id="cents",
    languages=("python", "go"),
    title="Amounts are in cents",
    text="A float loses money.",
    keywords=("charge", "refund"),
)


def clean(text):
    parsed = KNOWLEDGE_FILE.parse(text.encode(), FILE)
    assert parsed.problems == ()
    return parsed.entries


def notes(*ids, title="Mind"):
    return "knowledge:\n" + "".join(f"  - {{id: {name}, title: {title}, text: So., keywords: pay}}\n" for name in ids)


@pytest.mark.parametrize(
    "text",
    [
        "knowledge:\n" + ENTRY,
        "\ufeffKnowledge:\r\n" + ENTRY.replace("\n", "\r\n"),
        ENTRY,
        ENTRY.replace("[python, go]", "Python, Golang").replace("[charge, refund]", "charge, refund"),
        ENTRY.replace("[python, go]", "[.py, GO]").replace("[charge,", '["`charge`",') + "    source:\n",
    ],
)
def test_an_entry_is_read_as_people_write_it(text):
    assert clean(text) == (CENTS,)


@pytest.mark.parametrize("languages", ["", "all", "[all]", "[]"])
def test_languages_limit_where_an_entry_applies(languages):
    [everywhere] = clean(ENTRY.replace("[python, go]", languages))
    paths = ["a.py", "b/C.GO", "d.rs", "Dockerfile"]
    assert [CENTS.applies_to(path) for path in paths] == [True, True, False, False]
    assert all(map(everywhere.applies_to, paths))


@pytest.mark.parametrize(
    ("entry", "line", "said"),
    [
        (ENTRY.replace("python", "pyhton"), 2, "Did you mean `python`?"),
        (ENTRY.replace("[python, go]", "\n      - go\n      - cobol"), 4, "`cobol` is not one of the choices. Use"),
        (ENTRY.replace("[python, go]", "\n      python\n      go"), 3, "a dash and a space"),
        (ENTRY.replace("languages", "language"), 2, "Did you mean `languages`?"),
        (ENTRY.replace("    keywords: [charge, refund]\n", ""), 1, "There is no `keywords`"),
        (ENTRY.replace("[charge, refund]", "[]"), 6, "nothing to look for"),
        (ENTRY.replace("[charge, refund]", "charge refund"), 6, "one keyword or several"),
        (ENTRY.replace("refund", "'``'"), 6, "too short to look for"),
        (ENTRY.replace("Amounts are in cents", ""), 3, "`title` is empty"),
        pytest.param(ENTRY.replace("money", "money " * 400), 4, "more than 2,000 characters", id="long"),
        (ENTRY + "    builtin: true\n", 7, "`builtin` is not a key"),
        (ENTRY.replace("id: cents", "id: First"), 1, "is used twice"),
    ],
)
def test_a_bad_entry_is_reported_and_the_others_still_count(entry, line, said):
    first, last = (ENTRY.replace("id: cents", f"id: {name}") for name in ("first", "last"))
    parsed = KNOWLEDGE_FILE.parse(f"knowledge:\n{first}{entry}{last}".encode(), FILE)
    [problem] = parsed.problems
    assert (problem.file, problem.line) == (FILE, 7 + line)
    assert said in str(problem)
    assert [each.id for each in parsed.entries] == ["first", "last"]


@pytest.mark.parametrize(
    ("kind", "text", "place"),
    [
        (KNOWLEDGE_FILE, "knowledge: true\n", ".github/keeneye.yaml"),
        (KNOWLEDGE_FILE, "exemplars:\n  - id: a\n", "review-exemplars.yaml"),
        (EXEMPLAR_FILE, "knowledge:\n" + ENTRY, FILE),
        (EXEMPLAR_FILE, "knowledge: true\n", ".github/keeneye.yaml"),
    ],
)
def test_what_belongs_in_another_file_is_sent_there(kind, text, place):
    [problem] = kind.parse(text.encode(), "entries.yaml").problems
    assert f"`{place}`" in problem.fix


def test_entries_add_to_the_built_in_ones_and_the_earlier_place_wins_an_id(tmp_path):
    replaced = builtin_knowledge()[0].id
    files = {
        f".ai-sdlc/{FILE}": notes("b", replaced, title="third"),
        ".github/Review_Knowledge.yml": notes("A", "b", title="second"),
        FILE: notes("a", title="first"),
    }
    policy = load_policy(make_snapshot(tmp_path, ON | files), [])
    own = {each.id: each.title for each in policy.knowledge if not each.builtin}
    assert own == {"a": "first", "b": "second", replaced: "third"}
    assert policy.knowledge[3:] == builtin_knowledge()[1:]


def test_while_knowledge_is_off_no_entry_is_loaded_but_mistakes_are_told(tmp_path):
    policy = load_policy(make_snapshot(tmp_path, {FILE: notes("a") + "  - id: b\n"}), [])
    assert policy.knowledge == ()
    assert [(each.file, each.line) for each in policy.problems] == [(FILE, 3)]


@pytest.mark.parametrize(("head", "line"), [(notes("a", "a"), 3), ("knowledge: [", 1), (Symlink("other.yaml"), 1)])
def test_a_change_that_breaks_the_file_is_told_and_the_old_entries_hold(tmp_path, head, line):
    change = make_change(tmp_path, ON | {FILE: notes("a")}, {FILE: head})
    policy = load_policy(change.base, [FILE])
    status = policy_status(policy, change)
    assert (policy.knowledge[0].id, status.changed) == ("a", (FILE,))
    assert [(each.file, each.line) for each in status.broken] == [(FILE, line)]


def test_the_built_in_entries_are_valid_distinct_and_cover_four_languages():
    for file in asset("exemplars/knowledge").iterdir():
        assert KNOWLEDGE_FILE.parse(file.read_bytes(), FILE).problems == ()
    counts = Counter(each.languages[0] for each in builtin_knowledge())
    assert set(counts) == {"python", "go", "typescript", "rust"}
    assert min(counts.values()) >= 16
    assert len({each.id for each in builtin_knowledge()}) == counts.total()
