"""An owner's `.keeneye` repository, as it acts on the pull requests of that owner's repositories."""

import math

import pytest

from tests.support.sample import BASE, CHANGE, CONFIG

RULE = "Amounts are whole cents, never floats."
EXEMPLAR = """\
exemplars:
  - id: cents
    type: borderline
    category: logic-error
    diff: "+ total / 100"
    verdict: {}
    principle: context-awareness
"""
GATED = {"keeneye.yaml": "fail_on: major\n", "REVIEW.md": RULE}


@pytest.fixture
def organisation(github):
    return lambda files, **details: github.create_repo(files, name=".keeneye", **details)


def is_look_up(call):
    is_token = call.matches("POST .*/access_tokens") and "repositories" in call.json
    return is_token or call.matches("GET /installation/repositories")


def shown(model):
    return "".join(request.text for request in model.requests)


async def test_it_gives_the_defaults_and_a_repositorys_own_keys_and_ids_win(bot, github, model, organisation):
    settings = "fail_on: major\nmax_comments: 3\nci: {covers: [lint]}\n"
    files = {"review-exemplars.yaml": EXEMPLAR.format("Theirs."), "AGENTS.md": "Only for that repository."}
    organisation(GATED | files | {"keeneye.yaml": settings})

    assert (await bot.review(github.create_repo())).check.conclusion == "failure"
    assert RULE in shown(model)
    assert "Theirs." in shown(model)
    assert "Only for that" not in shown(model)

    model.requests.clear()
    own = {CONFIG: "fail_on: never\nci: {wait_seconds: 0}\n", "review-exemplars.yaml": EXEMPLAR.format("Ours.")}
    check = (await bot.review(github.create_repo(BASE | own))).check
    assert check.conclusion == "neutral"
    assert "Ours." in shown(model)
    assert "Theirs." not in shown(model)
    assert "`fail_on: never`, from this repository" in check.text
    assert "`ci.covers: lint: **`, from `acme/.keeneye`" in check.text

    assert (await bot.review(github.create_repo(owner="other"))).check.conclusion == "neutral"


async def test_a_repository_cannot_get_round_an_enforced_gate(bot, github, organisation):
    organisation({"keeneye.yaml": "fail_on: major\nenforce: [fail_on]\n"})
    own = (
        "fail_on: never\nignore: [billing/]\nskip_authors: [dana]\nskip_base_branches: [main]\n"
        "overrides:\n  - paths: [billing/]\n    fail_on: never\n"
    )
    check = (await bot.review(github.create_repo(BASE | {CONFIG: own}), by="dana")).check

    assert check.conclusion == "failure"
    assert "`fail_on: major`, enforced by `acme/.keeneye`" in check.text


async def test_a_push_counts_at_once_and_an_unchanged_policy_is_not_fetched_again(bot, github, repo, organisation):
    def fetches():
        return [
            call for call in github.calls_to("git") if ".keeneye" in call.request.path and b"want" in call.request.body
        ]

    await bot.review(repo, draft=True)
    policy = organisation({"REVIEW.md": RULE})
    github.calls.clear()
    assert (await bot.review(repo, CHANGE | {"a.py": "a = 1\n"})).check.conclusion == "neutral"
    await bot.review(repo, CHANGE | {"b.py": "b = 1\n"}, draft=True)
    assert len(fetches()) == 1

    policy.commit(GATED)
    assert (await bot.review(repo, CHANGE | {"c.py": "c = 1\n"})).check.conclusion == "failure"


@pytest.mark.parametrize(("has_policy", "private"), [(True, True), (True, False), (False, True)])
async def test_a_review_makes_at_most_twelve_calls_with_its_tokens(
    bot, github, model, organisation, has_policy, private
):
    """The first has no token and has never seen the policy. The second is of another repository."""
    if has_policy:
        organisation(GATED)
    await bot.worker.services.app.slug()  # asked once in the life of a process
    for _ in range(2):
        pull = github.create_repo(private=private).open_pull()
        github.calls.clear()
        await bot.worker.attempt("review")
        assert pull.check.conclusion == ("failure" if has_policy else "neutral")
        assert len(github.api_calls) <= 12
    assert (RULE in shown(model)) == (has_policy and private)


async def test_the_last_good_policy_holds_after_a_restore_while_github_will_not_say(bot, github, model, organisation):
    policy = organisation(GATED)
    await bot.review(github.create_repo(), draft=True)
    await bot.start_from(await bot.back_up())
    policy.commit({"README.md": "Our policy."})
    github.fail(is_look_up, 403, times=math.inf)

    check = (await bot.review(github.create_repo())).check
    assert check.conclusion == "failure"
    assert RULE in shown(model)
    assert "I could not read `acme/.keeneye`, so its last good policy holds." in check.summary


async def test_a_policy_that_was_never_read_lets_nothing_pass(bot, github, model, repo, organisation):
    organisation(GATED)
    outage = github.fail(is_look_up, 403, times=math.inf)
    pull = repo.open_pull()
    while pull.check is None or pull.check.status != "completed":
        await bot.worker.attempt("review")

    assert (pull.check.conclusion, model.requests) == ("action_required", [])
    assert "could not find out whether acme/.keeneye holds a policy" in pull.check.summary

    outage.end()
    assert (await bot.review(repo, CHANGE | {"a.py": "a = 1\n"})).check.conclusion == "failure"


async def test_a_mistake_opens_no_gate(bot, github, organisation):
    mistake = "fail_on: [major\n"
    repo = github.create_repo(BASE | {CONFIG: "fail_on: never\nskip_labels: [wip]\n"})
    policy = organisation({"keeneye.yaml": mistake})
    assert (await bot.review(repo)).check.conclusion == "action_required"
    assert (await bot.review(repo, {"a.py": "a = 1\n"}, labels=["wip"])).check.conclusion == "action_required"

    policy.commit({"keeneye.yaml": "fail_on: major\nenforce: [fail_on]\n"})
    await bot.review(repo, {"b.py": "b = 1\n"}, draft=True)
    policy.commit({"keeneye.yaml": mistake})
    check = (await bot.review(repo, CHANGE | {"c.py": "c = 1\n"})).check
    assert check.conclusion == "failure"
    assert "`acme/.keeneye/keeneye.yaml:" in check.summary


@pytest.mark.parametrize("private", [True, False])
async def test_it_ends_when_the_app_is_taken_off_its_repository(bot, repo, organisation, private):
    policy = organisation(GATED, private=private)
    assert (await bot.review(repo, draft=True)).check.conclusion == "action_required"
    policy.installation.remove(policy)
    await bot.worker.attempt("access")

    assert (await bot.review(repo, CHANGE | {"a.py": "a = 1\n"})).check.conclusion == "neutral"


async def test_a_policy_that_is_made_private_stays_out_of_a_public_repository_until_shared(
    bot, github, model, organisation
):
    settings = "fail_on: major\nignore: [project-falcon/]\nfalcon_launch: true\n"
    files = GATED | {"keeneye.yaml": settings, "review-exemplars.yaml": EXEMPLAR.format("Falcon.")}
    policy, public = organisation(files, private=False), github.create_repo(private=False)
    await bot.review(public)
    assert RULE in shown(model)

    policy.private = True
    model.requests.clear()
    check = (await bot.review(public, CHANGE | {"b.py": "b = 1\n"})).check
    assert check.conclusion == "failure"
    assert "`share_with_public: true`" in check.text
    everything = shown(model) + check.summary + check.text
    assert RULE not in everything
    assert "falcon" not in everything.lower()

    policy.commit({"keeneye.yaml": "share_with_public: true\n"})
    await bot.review(public, CHANGE | {"a.py": "a = 1\n"})
    assert RULE in shown(model)


async def test_a_pull_request_to_it_is_validated(bot, organisation):
    policy = organisation(GATED)

    good = (await bot.review(policy, {"keeneye.yaml": "fail_on: major\nenforce: [fail_on]\n"})).check
    assert good.conclusion == "success"
    assert "Problems" not in good.summary
    assert "The changes to `keeneye.yaml` take effect after the merge." in good.summary

    bad = (await bot.review(policy, {"keeneye.yaml": "fail_on: major\nenforce: [fail_om]\n"})).check
    assert bad.conclusion == "failure"
    assert "Did you mean `fail_on`?" in bad.summary
