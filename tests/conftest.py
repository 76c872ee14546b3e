"""Every shared fixture. What each can do is described in its module under tests/support/."""

import os

import pytest

from tests.support.model import ScriptedModel
from tests.support.server import Server
from tests.support.services import Postgres, Redis

# Under CI, nothing may be skipped


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _forbid_skip(report):
    under_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if under_ci and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI must run every test. {report.longrepr[2]}"
    return report


# Services


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def postgres_url(postgres):
    """An empty PostgreSQL database."""
    url = postgres.create_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database: the test runs once on SQLite and once on PostgreSQL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def redis(tmp_path_factory):
    """A Redis server of the test's own, at `redis.url`."""
    server = Redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


# The fakes


@pytest.fixture(scope="session")
def model_server():
    with Server() as server:
        yield server


@pytest.fixture
def model(model_server):
    scripted = ScriptedModel(model_server)
    yield scripted
    _fail_on(scripted.finish(), "The scripted model")


def _fail_on(problems, witness):
    if problems:
        pytest.fail("\n- ".join([f"{witness} objects:", *problems]), pytrace=False)
