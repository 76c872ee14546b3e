import json

import pytest

from bot.policy.ci.boundary import derive_boundary
from tests.support.repos import make_snapshot


class Ci:
    """Asks for the boundary of a change to a repository that is described by its files."""

    def __init__(self, tmp_path):
        self.tmp_path = tmp_path

    def boundary(self, files, changed=("shop/cart.py",), results=None, base="main", override=None):
        texts = {path: json.dumps(text) if isinstance(text, dict) else text for path, text in files.items()}
        return derive_boundary(make_snapshot(self.tmp_path, texts), changed, results, base, override)

    def covered(self, concern, files, changed=("shop/cart.py",), **options):
        boundary = self.boundary(files, changed, **options)
        return [file for file in changed if boundary.covering(concern, file)]

    def workflow(self, *steps, on="pull_request", path="ci", job="verify", **settings):
        """A step may be just its `run`. JSON is also YAML."""
        steps = [{"run": step} if isinstance(step, str) else step for step in steps]
        return {f".github/workflows/{path}.yml": {"on": on, "jobs": {job: {"steps": steps, **settings}}}}


@pytest.fixture
def ci(tmp_path):
    return Ci(tmp_path)
