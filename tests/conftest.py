"""Every shared fixture. What each can do is described in its module under tests/support/."""

import os

import pytest

from tests.support.app import BACKENDS, App, Backend, SharedApps
from tests.support.cli import Keeneye
from tests.support.github import FakeGitHub
from tests.support.model import ScriptedModel
from tests.support.schema import migrated_sqlite
from tests.support.server import Server
from tests.support.services import Postgres, Redis

FAILED = pytest.StashKey[bool]()
APP = pytest.StashKey[App]()

# Options


def pytest_addoption(parser):
    parser.addoption("--everywhere", action="store_true", help="run every app test on each runner and each database")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Two for each core, since many tests wait for a poll or a lease."""
    return 2 * (yield)


def pytest_generate_tests(metafunc):
    chosen = any(mark.args[0] == "backend" for mark in metafunc.definition.iter_markers("parametrize"))
    if metafunc.config.getoption("everywhere") and "backend" in metafunc.fixturenames and not chosen:
        metafunc.parametrize("backend", BACKENDS, ids="-".join)


# Reports: under CI nothing may be skipped, and a failure shows what the app did


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = _forbid_skip((yield))
    if report.failed:
        item.stash[FAILED] = True
        if APP in item.stash:
            report.sections += item.stash[APP].story()
    return report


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
    """A database with empty tables, or none if the test is marked `unmigrated`: once SQLite, and once PostgreSQL."""
    migrated = not request.node.get_closest_marker("unmigrated")
    if request.param == "sqlite":
        yield migrated_sqlite(tmp_path / "test.db") if migrated else f"sqlite:///{tmp_path / 'test.db'}"
        return
    postgres = request.getfixturevalue("postgres")
    yield (url := postgres.create_database(migrated))
    postgres.drop_database(url)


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


@pytest.fixture(scope="session")
def github_server():
    with Server() as server:
        yield server


@pytest.fixture
def github(github_server, tmp_path_factory):
    fake = FakeGitHub(github_server, tmp_path_factory.mktemp("github"))
    yield fake
    _fail_on(fake.finish(), "The fake GitHub")


@pytest.fixture
def repo(github):
    """A repository on the fake GitHub that holds sample.BASE."""
    return github.create_repo()


def _fail_on(problems, witness):
    if problems:
        pytest.fail("\n- ".join([f"{witness} objects:", *problems]), pytrace=False)


# Keeneye itself


@pytest.fixture
def keeneye(model, tmp_path, tmp_path_factory):
    """Runs a command against the scripted model, by default in `tmp_path`."""
    return Keeneye(tmp_path_factory.mktemp("keeneye"), model.env, tmp_path)


@pytest.fixture
def backend():
    """Where the app runs its jobs and keeps its data. `@everywhere` overrides it."""
    return Backend()


@pytest.fixture(scope="module")  # an idle app polls, which would slow every later test
def shared_apps():
    apps = SharedApps()
    yield apps
    apps.close()


@pytest.fixture
def app(request, shared_apps, backend, github, model, tmp_path_factory):
    """A running app, which may have served earlier tests."""
    app = request.node.stash[APP] = shared_apps.lend(backend, lambda: _new_app(request, tmp_path_factory))
    app.serve_test(github, model)
    yield app
    shared_apps.hand_back(backend, failed=request.node.stash.get(FAILED, False))


@pytest.fixture
def stopped_app(request, backend, github, model, tmp_path_factory):
    """An app of the test's own, with empty storage: change its `env`, then `start()` it."""
    app = request.node.stash[APP] = _new_app(request, tmp_path_factory)
    app.serve_test(github, model)
    yield app
    app.close()


def _new_app(request, tmp_path_factory):
    backend, github, model = map(request.getfixturevalue, ("backend", "github", "model"))
    folder, env = tmp_path_factory.mktemp("app"), github.env | model.env
    env["SSL_CERT_FILE"] = request.getfixturevalue("one_authority")
    migrated = not request.node.get_closest_marker("unmigrated")
    if backend.database == "postgres":
        env["KEENEYE_DATABASE_URL"] = request.getfixturevalue("postgres").create_database(migrated)
    elif migrated:
        migrated_sqlite(folder / "data" / "keeneye.db")
    return App(folder, env, Redis(folder) if backend.runner == "arq" else None, forked=True)
