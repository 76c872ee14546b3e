"""Questions in the conversation and in people's own threads."""

from tests.support.model import call, http_error
from tests.support.sample import CALLER_FILE, CHANGE, CONFIG, FILE

TOKEN = "ghp_" + "r8Kq2VxT5mZb7NcW1yHd4LfJ9sAe6UgP3oXi"


async def test_a_question_in_the_conversation_gets_one_inert_answer_from_the_code(bot, repo, model, github):
    pull = await bot.review(repo)
    pull.comment("/keeneye pause")
    pull.comment("Coverage fell.", by="coverage[bot]")
    pull.comment("I worry about the form.", by="devi")
    await bot.settle()
    pull.next_reply()
    model.on("reply", call("read_file", path=CALLER_FILE), f"The form does. @everyone {TOKEN}")
    github.drop_answer(r"POST .*/issues/\d+/comments")
    question = pull.comment(f"@{github.app_slug} who passes 0?")
    await bot.settle()

    _, answer = pull.replies
    assert (answer.body.startswith("The form does."), question.url in answer.body) == (True, True)
    assert (" @everyone" in answer.body, TOKEN in answer.body) == (False, False)
    first, second = model.asked("reply")
    for known in ("return due // months", "> Adds instalment plans.", "ZeroDivisionError", "I worry", "who passes 0?"):
        assert known in first.prompt
    assert "Coverage fell" not in first.prompt
    assert f"\n- {FILE}:{pull.threads[0].line}, major, open: " in first.prompt
    assert (first.prompt.count(", open: "), "Do not report one" in first.prompt) == (1, False)
    assert 'form.get("months", 0)' in second.tool_results[0]


async def test_a_question_in_a_persons_thread_comes_with_its_lines_and_remarks(bot, repo, model):
    pull = await bot.review(repo)
    thread = pull.comment_on(FILE, 9, "Is this amount ever negative?")
    pull.comment_on(FILE, 8, "Another matter.")
    thread.reply("Only after a refund.", by="devi")
    thread.reply("/keeneye is that so?")
    own = pull.comment_on(FILE, 10, "/keeneye where does the remainder go?")
    await bot.settle()

    assert [reply.parent for reply in pull.replies] == [thread, own]
    first, second = (request.prompt.partition("## What the thread is on")[2] for request in model.asked("reply"))
    assert f"{FILE}, line 9." in first
    assert "> +    due = amount_due(invoice)\n\n## The thread" in first
    assert ("ever negative" in first, "after a refund" in first, "Another matter" in first) == (True, True, False)
    assert (f"{FILE}, line 10." in second, second.count("the remainder")) == (True, 1)
    assert "listen" not in model.stages


async def test_of_a_large_change_the_file_that_is_asked_about_is_shown(bot, repo, model):
    large = {f"{name}.py": "".join(f"{name}_{n} = '{'word ' * 28}'\n" for n in range(450)) for name in ("fee", "tax")}
    pull = await bot.review(repo, CHANGE | large, draft=True)
    pull.comment("/keeneye what is tax.py for?")
    await bot.settle()

    [asked] = model.requests
    assert ("tax_449" in asked.prompt, "fee_449" in asked.prompt) == (True, False)
    assert ("- fee.py (added" in asked.prompt, "Only a part of the diff" in asked.prompt) == (True, True)
    assert model.reply_text in pull.next_reply().body


async def test_slips_strangers_and_questions_that_begin_with_a_verb_open_no_gate(bot, repo, model):
    async def reply_to(text, **details):
        pull.comment(text, **details)
        await bot.settle()
        return pull.next_reply().body

    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo)
    assert "Did you mean `/keeneye override: <reason>`?" in await reply_to("/keeneye overide because it is urgent")
    assert "write access" in await reply_to("/keeneye is this safe?", by="visitor")
    assert model.stages == ["find"]

    assert "I took this as a question" in await reply_to("/keeneye override of `save` is missing?")
    model.on("reply", http_error(401))
    assert "could not answer" in await reply_to("/keeneye is this safe?")
    assert pull.check.conclusion == "failure"
