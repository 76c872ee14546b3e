"""What keeps the suite quick. pytest loads it first, as `addopts` in pyproject.toml says."""

import gc
import os

import pytest
from hypothesis import settings

from tests.support.cli import RULE_CACHE
from tests.support.network import write_certificate

settings.register_profile("thorough", max_examples=1000)


def pytest_configure():
    gc.set_threshold(50_000)  # at the default of 700, a twelfth of the suite's time goes to collecting garbage
    os.environ["KF_RULE_CACHE_DIR"] = str(RULE_CACHE)  # whatever a test makes of HOME


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every module that the tests import


@pytest.fixture(scope="session")
def one_authority(tmp_path_factory):
    """A file for SSL_CERT_FILE. Without it, each HTTP client spends 60 ms on parsing the usual bundle."""
    return str(write_certificate(tmp_path_factory.mktemp("authority") / "authority.pem"))


@pytest.fixture
def quick_clients(monkeypatch, one_authority):
    """The same, for the clients in the test's own process."""
    monkeypatch.setenv("SSL_CERT_FILE", one_authority)
