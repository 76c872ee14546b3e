import pytest

from bot.github.hosts import Hosts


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
