"""What counts as a command."""

import pytest

from bot.github.commands import Command, Verb, find_command

SLUG = "acme-reviewer"


@pytest.mark.parametrize("verb", Verb)
@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("address", ["/keeneye", f"@{SLUG}", f"@{SLUG}[bot]", f"@{SLUG}:"])
def test_every_command_works_in_every_spelling(address, case, verb):
    assert find_command(case(f"{address} {verb}"), SLUG) == Command(verb, "")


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
    ],
)
def test_a_command_is_read_as_it_was_meant(body, verb, text):
    assert find_command(body, SLUG) == Command(verb, text)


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
