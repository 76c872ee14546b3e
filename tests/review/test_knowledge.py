from tests.support.sample import BEFORE, FILE

SHARED_DEFAULT = {FILE: BEFORE + "\n\ndef add_line(line, lines=[]):\n    lines.append(line)\n    return lines\n"}
PITFALL = "A default argument is created once"
OURS = """\
knowledge:
  - id: cents-are-floored
    title: Floor division loses cents
    text: The remainder must go into the first instalment.
    keywords: [instalment]
"""


def test_knowledge_is_off_unless_the_team_asks_for_it(review, model):
    assert review(SHARED_DEFAULT).knowledge.status == "off"
    assert PITFALL not in model.shown("find")


def test_a_matching_entry_reaches_the_model_and_is_named_in_the_report(review, model):
    knowledge = review(SHARED_DEFAULT, config="knowledge: true").knowledge
    assert (knowledge.status, knowledge.entries[0].id) == ("retrieved", "py-mutable-default")
    assert knowledge.entries[0].score > 0
    assert PITFALL in model.shown("find")


def test_without_a_match_the_prompt_has_no_such_section(review, model):
    assert review({FILE: BEFORE + "LIMIT = 3\n"}, config="knowledge: true").knowledge.status == "empty"
    assert "Known pitfalls" not in model.shown("find")


def test_a_repository_can_add_its_own_entries(review, model):
    review(base={"review-knowledge.yaml": OURS}, config="knowledge: true")
    assert "The remainder must go into the first instalment." in model.shown("find")
