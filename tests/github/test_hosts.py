import pytest

from bot.github.hosts import Hosts
from bot.github.registration import AppProfile, install_page


@pytest.mark.parametrize(
    ("api", "web", "graphql"),
    [
        ("https://api.github.com", "https://github.com", "https://api.github.com/graphql"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        (
            "https://api.example.com:8443/api/v3",
            "https://api.example.com:8443",
            "https://api.example.com:8443/api/graphql",
        ),
    ],
)
def test_the_other_addresses_follow_from_that_of_the_api(api, web, graphql):
    assert (Hosts(api).web, Hosts(api).graphql) == (web, graphql)


@pytest.mark.parametrize(
    ("api", "page"),
    [
        ("https://api.github.com", "https://github.com/apps/keeneye"),
        ("https://git.example.com/api/v3", "https://git.example.com/github-apps/keeneye"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com/apps/shop/keeneye"),
    ],
)
def test_each_kind_of_github_has_its_own_install_page(api, page):
    app = AppProfile.model_validate({"slug": "keeneye", "owner": {"login": "shop", "name": "The Shop"}})
    assert install_page(Hosts(api), app) == f"{page}/installations/new"
