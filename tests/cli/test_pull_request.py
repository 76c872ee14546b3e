"""`keeneye review PR-URL`."""

import pytest

from tests.support.sample import CONFIG, FILE


@pytest.fixture(autouse=True)
def aimed_at_github(keeneye, github):
    keeneye.env |= {"KEENEYE_GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": github.personal_token}


@pytest.mark.parametrize("merged", [False, True], ids=["open", "merged"])
@pytest.mark.first_run
def test_a_pull_request_is_reviewed_by_its_repositorys_policy_and_nothing_is_posted(keeneye, repo, github, merged):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    repo.commit({"other.py": "x = 1\n"})
    if merged:
        pull.merge()
    report = keeneye.report(f"{pull.url}/files", exits=1)

    assert report["coverage"]["reviewed"] == [FILE]
    assert [(found["file"], found["line"]) for found in report["findings"]] == [(FILE, 10)]
    assert github.api_calls
    assert all(call.matches("GET .*") for call in github.api_calls)
    assert keeneye.data_folder_mode == 0o700  # it now holds a private repository's code


def test_without_a_token_only_a_public_repository_can_be_read(keeneye, repo, github):
    keeneye.env["GITHUB_TOKEN"] = None

    assert "set GITHUB_TOKEN" in keeneye("review", repo.open_pull().url, exits=2).stderr
    assert len(keeneye.report(github.create_repo(private=False).open_pull().url)["findings"]) == 1


def test_an_address_on_another_host_is_refused_before_any_request(keeneye, repo, github, model):
    elsewhere = repo.open_pull().url.replace("127.0.0.1", "localhost")  # still the fake, should it be asked

    assert "KEENEYE_GITHUB_API_URL" in keeneye("review", elsewhere, exits=2).stderr
    assert "not the address of a pull request" in keeneye("review", repo.url, exits=2).stderr
    assert github.calls == model.requests == []


def test_its_owners_policy_is_fetched_and_the_review_is_incomplete_without_it(keeneye, repo, github):
    github.create_repo({"keeneye.yaml": "fail_on: major\n"}, name=".keeneye")
    url = repo.open_pull().url
    assert keeneye.report(url, exits=1)["policy"]["organisation"]["name"] == "acme/.keeneye"

    github.fail(r"GET /repos/acme/\.keeneye", 403)
    assert "--org-policy" in keeneye.report(url, exits=3)["failures"][0]
