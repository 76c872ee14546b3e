"""What counts as a command."""

import pytest

from bot.github.commands import SlashCommand, Verb, find_command

SLUG = "acme-reviewer"


@pytest.mark.parametrize("verb", Verb)
@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("address", ["/keeneye", f"@{SLUG}", f"@{SLUG}[bot]", f"@{SLUG}:"])
def test_every_command_works_in_every_spelling(address, case, verb):
    assert find_command(case(f"{address} {verb}"), SLUG) == SlashCommand(verb, "")


@pytest.mark.parametrize(
    ("body", "verb", "text"),
    [
        ("/keeneye", Verb.HELP, ""),
        ("/keeneye review FULL", Verb.REVIEW, "full"),
        ("  /keeneye review again, please!", Verb.REVIEW, ""),
        ("Pushed a fix.\r\n/keeneye review\r\nThanks", Verb.REVIEW, ""),
        ("/keeneye wrong: the form\nrequires Months\n\nSent from my phone", Verb.WRONG, "the form requires Months"),
        ("/keeneye override — `hotfix` for *today*", Verb.OVERRIDE, "`hotfix` for *today*"),
        ("/keeneye dismiss a \\* is fine", Verb.DISMISS, "a \\* is fine"),
        ("/keeneye pause\n/keeneye resume", Verb.PAUSE, ""),
        ("> /keeneye override quoted\n\n/keeneye help", Verb.HELP, ""),
        ("```\n/keeneye override fenced\n```\n/keeneye help", Verb.HELP, ""),
        ("Not `this\n/keeneye override in code\n` but\n/keeneye help", Verb.HELP, ""),
        ("/keeneye reviw", None, "reviw"),
        ("/keeneye wrong? I am not sure", None, "wrong? I am not sure"),
        ("/keeneye review the caller, is it safe?", None, "review the caller, is it safe?"),
        ("/keeneye review the Refund logic\r\n\r\nThanks", Verb.REVIEW, "the Refund logic"),
        ("/keeneye review: can a refund run twice?", Verb.REVIEW, "can a refund run twice?"),
        ("/keeneye review this PR please", Verb.REVIEW, ""),
        ("/keeneye override: it is urgent, right?", Verb.OVERRIDE, "it is urgent, right?"),
        ("/keeneye wrong - did you see the guard?", Verb.WRONG, "did you see the guard?"),
        ("/keeneye wrong `a ? b : c` covers it", Verb.WRONG, "`a ? b : c` covers it"),
        ("/keeneye override see https://example.com/?id=1", Verb.OVERRIDE, "see https://example.com/?id=1"),
    ],
)
def test_a_command_is_read_as_it_was_meant(body, verb, text):
    assert find_command(body, SLUG) == SlashCommand(verb, text)


@pytest.mark.parametrize(
    "text",
    [
        "why is the limit 3",
        "why?",
        "explain the retry loop",
        "overview of the changes",
        "help me understand the retry loop",
        "resume is called twice?",
        "pause and resume share a lock, don't they? It looks so.",
        "override is never read?",
        "override of `save` skips validation, no? I see no call.",
        "wrong branch?",
        "dismiss button\nworks on a phone?",
        "review comments are stored where?",
        "これは安全ですか",
    ],
)
def test_a_question_runs_no_command_whatever_word_it_begins_with(text):
    assert find_command(f"/keeneye {text}", SLUG).is_question


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("reveiw", Verb.REVIEW),
        ("reveiw the refund logic", Verb.REVIEW),
        ("overide because the site is down", Verb.OVERRIDE),
        ("override is never read", Verb.OVERRIDE),
        ("pause until Monday", Verb.PAUSE),
        ("pause?", Verb.PAUSE),
        ("hlep", Verb.HELP),
        ("aprove", None),
    ],
)
def test_a_slip_is_neither_obeyed_nor_sent_to_the_model(text, meant):
    command = find_command(f"/keeneye {text}", SLUG)
    assert (command.verb, command.is_question, command.likely_verb) == (None, False, meant)


@pytest.mark.parametrize(
    "body",
    [
        "> /keeneye review",
        "> They wrote:\n/keeneye review",
        "`/keeneye review`",
        "Try `this\n/keeneye review\n` one",
        "```\n/keeneye review\n```",
        "~~~text\n/keeneye review",
        "Like so:\n\n    /keeneye review",
        "<pre>\n/keeneye review\n</pre>",
        "<blockquote>\n\n/keeneye review\n\n</blockquote>",
        "See <code>\n/keeneye review\n</code>",
        "<!--\n/keeneye review\n-->",
        "You could say /keeneye review",
        "/keeneyes review",
        "/keeneye/docs review",
        f"@{SLUG}-staging review",
        "@someone-else review",
    ],
)
def test_quotations_code_and_other_names_are_no_command(body):
    assert find_command(body, SLUG) is None
