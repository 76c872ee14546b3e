"""Reviews from behind a proxy, and of services with a private certificate."""

import pytest

from tests.support.network import socks_proxy, tls_front, write_certificate


@pytest.fixture
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "office.pem")


@pytest.fixture
def pull(keeneye, github, repo):
    keeneye.env |= {"KEENEYE_GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": github.personal_token}
    return repo.open_pull()


def test_github_git_and_the_model_are_reached_through_a_socks_proxy(keeneye, pull, github, model):
    with socks_proxy() as (proxy, ports):
        assert len(keeneye.report(pull.url, env={"all_proxy": proxy})["findings"]) == 1

    assert {str(port) for port in ports} == {service.url.rpartition(":")[2] for service in (github, model)}


@pytest.mark.first_run
def test_the_models_untrusted_certificate_is_named_and_can_be_trusted(keeneye, model, certificate):
    keeneye.branch()
    with tls_front(model.url, certificate) as gateway:
        keeneye.env["ANTHROPIC_BASE_URL"] = gateway
        refused = keeneye("review", exits=3).output
        report = keeneye.report(env={"SSL_CERT_FILE": certificate})

    assert "not trusted" in refused
    assert "SSL_CERT_FILE" in refused
    assert len(report["findings"]) == 1


@pytest.mark.first_run
def test_githubs_untrusted_certificate_is_named(keeneye, pull, github, certificate):
    with tls_front(github.url, certificate) as front:
        address = {"KEENEYE_GITHUB_API_URL": github.api_url.replace(github.url, front)}
        said = keeneye("review", pull.url.replace(github.url, front), env=address).output

    assert "its certificate is not trusted (self-signed certificate)" in said


@pytest.mark.parametrize(
    ("variable", "value"), [("all_proxy", "socks://me:hunter2@127.0.0.1:9"), ("SSL_CERT_FILE", "absent.pem")]
)
def test_an_unusable_variable_is_named(keeneye, pull, variable, value):
    keeneye.branch()
    for arguments, status in (([pull.url], 2), ([], 3)):
        said = keeneye("review", *arguments, env={variable: value}, exits=status).output
        assert variable in said
        assert "hunter2" not in said
