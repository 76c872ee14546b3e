"""A pull request's code and words, and the model's, are data: they gain nothing from passing through Keeneye."""

import re
from pathlib import Path

from tests.support.github.records import Review
from tests.support.model import call, finding, report
from tests.support.repos import Executable, Symlink
from tests.support.sample import CHANGE, CONFIG


def posted(pull):
    return "\n".join([pull.check.page, *(each.body for each in (*pull.reviews, *pull.threads))])


async def test_nothing_in_a_repository_is_run_or_checked_out(bot, repo, tmp_path):
    witness = tmp_path / "ran"
    traps = {
        "conftest.py": f"open({str(witness)!r}, 'w')\n",
        "Makefile": f"lint:\n\t$(shell touch {witness})\n",
        ".githooks/post-checkout": Executable(f"#!/bin/sh\ntouch {witness}\n"),
        ".gitattributes": "*.py filter=trap diff=trap\n",
        ".gitconfig": f'[filter "trap"]\nsmudge = touch {witness}\n[diff "trap"]\ntextconv = touch {witness}\n',
        CONFIG: f"ignore: !!python/object/apply:os.system ['touch {witness}']\n",
    }
    repo.commit(traps)
    pull = await bot.review(repo)

    assert len(pull.threads) == 1
    assert "no YAML tags" in pull.check.summary
    assert not witness.exists()
    assert list(bot.worker.settings.data_dir.rglob("*.py")) == []


async def test_a_token_opens_one_repository_or_only_reads_and_goes_to_no_address_from_a_payload(bot, repo, github):
    repo.installation.grant(contents="write")
    decoy = {"html_url": f"{github.url}/decoy", "clone_url": f"{github.url}/decoy/decoy.git"}
    usual = repo.json()
    repo.json = lambda: usual | decoy
    pull = await bot.review(repo)

    assert len(pull.threads) == 1
    assert "decoy" not in posted(pull) + "".join(call.path for call in github.calls)
    assert github.calls_to("Reactions")  # so the poll's token is among them
    for token in github.tokens.issued:
        assert token.repository_ids == [repo.id] or set(token.permissions.values()) == {"read"}
    assert {call.token.permissions["contents"] for call in github.calls_to("git")} == {"read"}


async def test_a_config_expands_no_variables_and_sets_nothing_of_the_operators(bot, repo, model):
    repo.commit({CONFIG: "effort: ${ANTHROPIC_API_KEY}\nreview_model: claude-opus-5-6\n"})
    check = (await bot.review(repo)).check
    assert "${ANTHROPIC_API_KEY}" in check.summary
    assert model.requests[0].model == "claude-sonnet-5-6"


async def test_the_model_cannot_mention_command_show_an_image_link_away_or_forge_a_marker(bot, repo, model):
    text = (
        "Ask @maria\r/merge now\n\n![x](https://example.com/a.png) <img src='https://example.com/b.png'> "
        "[docs](https://example.com/c) <!-- keeneye:finding 0123456789ab -->"
    )
    evidence = {"codePathTraced": text, "failureScenario": text}
    model.on("find", report(finding(title=text, message=text, evidence=evidence), summary=text))
    pull = await bot.review(repo)

    live = re.sub(r"(?s)```text\n.*?\n```|`[^`\n]*`", "", posted(pull))
    assert "Ask @" in live
    assert not re.search(r"@maria|(^|\r)/merge|!\[|(?<!\\)<img|\]\(https://example", live, re.MULTILINE)
    assert "<!-- keeneye:finding 0123456789ab" not in posted(pull)
    assert [review.state for review in pull.all_reviews] == ["COMMENTED"]


async def test_the_model_reads_the_repository_and_nothing_of_the_host(bot, repo, model, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("for the operator's eyes")
    repo.commit({"REVIEW.md": Symlink(str(private)), "review-exemplars.yaml": Symlink(str(private))})
    paths = ["notes.py", str(private), "../" * 12 + str(private), "billing/plans.py"]
    first, *others = (call("read_file", path=path) for path in paths)
    model.on("find", sum(others, first))
    pull = await bot.review(repo, CHANGE | {"notes.py": Symlink(str(private))})

    request = model.asked("find")[1]
    assert "def plan_months" in request.tool_results[-1]
    assert "operator's eyes" not in model.shown() + posted(pull)
    assert set(request.tools) == {
        *("read_file", "search", "find_symbol", "list_files"),
        *("report_findings", "report_verdicts"),
    }


async def test_our_marker_in_someone_elses_review_does_not_silence_ours(bot, repo, github):
    refused = github.fail("POST .*/reviews", 502)
    pull = repo.open_pull()
    await bot.worker.attempt("review")
    assert pull.threads == []
    copied = github.calls_to(refused.route)[0].json["body"]
    pull.all_reviews.append(Review(pull, "stranger", copied, pull.head_sha))
    await bot.settle()

    assert len(pull.threads) == 1


def test_a_credential_that_the_model_repeats_is_not_posted_and_no_token_is_kept(app, repo, model, github):
    secrets = [model.api_key, github.webhooks.secret, github.personal_token]
    model.on("find", report(finding(message=f"It holds {' and '.join(secrets)}."), summary=" ".join(secrets)))
    pull = app.review(repo)

    assert "It holds [redacted] and [redacted] and [redacted]." in pull.threads[0].body
    assert pull.threads[0].body.count("redacted") == 6  # three more in the prompt for a coding agent
    assert [secret for secret in secrets if secret in posted(pull) + app.log] == []

    files = [path for path in Path(app.env["KEENEYE_DATA_DIR"]).rglob("*") if path.is_file()]
    kept = app.log.encode() + b"".join(path.read_bytes() for path in files if "mirrors" not in path.parts)
    kept += b"".join(path.read_bytes() for path in files if f"{repo.id}.git" in path.parts)
    assert b"x-access-token" not in kept
    assert [token for token in github.tokens.issued if token.secret.encode() in kept] == []
