"""What is shipped: the wheel, the image and the App manifest."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.app import Backend, only_on
from tests.support.repos import Checkout
from tests.support.sample import BASE, CHANGE
from tests.support.server import Server

ROOT = Path(__file__).parents[1]

PERMISSION_FOR_EVENT = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "pull_request_review_thread": "pull_requests",
    "repository": "metadata",
}


@pytest.fixture(scope="module")
def uv():
    return shutil.which("uv") or shutil.which("uv", path=ROOT / ".tools/bin") or pytest.skip("uv is not installed")


@pytest.fixture(scope="module")
def installed(uv, tmp_path_factory):
    """The unpacked wheel, built from what Docker would be given, by way of the source distribution."""
    folder = tmp_path_factory.mktemp("wheel")
    source = copy_docker_context(folder / "source")
    built = subprocess.run([uv, "build", "--quiet", "--out-dir", folder, source], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def copy_docker_context(target):
    patterns = (ROOT / ".dockerignore").read_text().splitlines()
    for name in (pattern[1:] for pattern in patterns if pattern.startswith("!")):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, target / name)
    return target


def run_python(installed, code, *arguments, cwd, env):
    """With the wheel and its dependencies. `-S` leaves out the editable install, so the checkout cannot help."""
    path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    command = [sys.executable, "-S", "-c", code, *arguments]
    done = subprocess.run(command, cwd=cwd, env=env | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_keeneye(installed, *arguments, **options):
    entry_point = "from importlib.metadata import entry_points; entry_points(name='keeneye')['keeneye'].load()()"
    return run_python(installed, entry_point, *arguments, **options)


def contents(path):
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file.relative_to(path): file.read_bytes() for file in files if "__pycache__" not in file.parts}


@pytest.mark.parametrize("name", ["prompts", "exemplars", "app.yml"])
def test_the_wheel_finds_its_own_copy_of_each_asset(installed, tmp_path, name):
    code = f"from bot.assets import asset; print(asset({name!r}))"
    found = Path(run_python(installed, code, cwd=tmp_path, env={}).strip())

    assert found.is_relative_to(installed)
    assert contents(found)
    assert contents(found) == contents(ROOT / name)


@pytest.mark.parametrize("folder", ["bot/store/migrations", "bot/web/templates", "bot/web/static"])
def test_the_wheel_carries_every_migration_template_and_static_file(installed, folder):
    shipped = contents(installed / folder)

    assert shipped
    assert shipped == contents(ROOT / folder)


def test_the_wheel_installs_nothing_but_its_two_packages(installed):
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"bot", "workers"}


def test_the_wheel_reviews_a_change_far_from_the_checkout(installed, keeneye, model, tmp_path):
    checkout = Checkout(tmp_path)
    checkout.commit(BASE)
    checkout.branch("topic")
    checkout.commit(CHANGE)

    report = json.loads(run_keeneye(installed, "review", "--format", "json", cwd=tmp_path, env=keeneye.env))

    assert [found["title"] for found in report["findings"]] == [model.findings[0]["title"]]


@only_on(Backend("arq", "postgres"))
@pytest.mark.timeout(600)  # it downloads them
def test_the_lowest_declared_versions_serve_a_review(uv, stopped_app, repo, tmp_path):
    environment = tmp_path / "lowest"
    for command in (
        ["venv", "--python", sys.executable, environment],
        ["pip", "install", "--python", environment, "--resolution", "lowest-direct", "-r", "pyproject.toml", "-e", "."],
    ):
        done = subprocess.run([uv, *command], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    locked = {path.name for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info")}
    assert {path.name for path in environment.glob("lib/*/site-packages/*.dist-info")} - locked

    stopped_app.executable, stopped_app.forked = environment / "bin/keeneye", False
    stopped_app.start_server().start_worker()  # in turn, so that the worker finds what the server has compiled
    pull = repo.open_pull()

    assert stopped_app.wait_for_check(pull).conclusion == "neutral"
    assert len(pull.threads) == 1


def test_the_images_health_check_tells_a_working_server_from_a_failing_one(app):
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .*\n +CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1])

    def check(url):
        command = [argument.replace("8000", url.rpartition(":")[2]) for argument in arguments]
        return subprocess.run([sys.executable, *command], capture_output=True).returncode

    assert check(app.url) == 0
    with Server() as failing:
        assert check(failing.url) == 1


@pytest.fixture(scope="module")
def manifest():
    return YAML(typ="safe").load(ROOT / "app.yml")


def test_the_manifest_has_the_fields_that_github_requires(manifest):
    assert manifest["url"].startswith("https://")
    assert manifest["hook_attributes"]["url"].endswith("/webhook")
    assert manifest["public"] is False


def test_every_event_in_the_manifest_has_its_permission(manifest):
    needed = {PERMISSION_FOR_EVENT[event] for event in manifest["default_events"]}

    assert needed
    assert needed <= manifest["default_permissions"].keys()


def test_the_manifest_lists_no_event_that_github_always_sends(manifest):
    assert not {"installation", "installation_repositories"} & set(manifest["default_events"])


def test_the_app_may_write_checks_and_reviews_but_never_code(manifest):
    permissions = manifest["default_permissions"]

    assert permissions["contents"] == "read"
    assert {name for name, level in permissions.items() if level != "read"} == {"checks", "pull_requests"}
    assert permissions["checks"] == permissions["pull_requests"] == "write"
