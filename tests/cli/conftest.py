import shlex
import sys
from pathlib import Path

import pytest

from tests.support.schema import migrated_sqlite
from tests.support.server import Server, json_response

RELAY = """\
import http.client, json, os, sys

call = {{"arguments": sys.argv[1:], "cwd": os.getcwd(), "stdin": sys.stdin.read(), "env": dict(os.environ)}}
connection = http.client.HTTPConnection("127.0.0.1", {port})
connection.request("POST", "/", json.dumps(call))
done = json.load(connection.getresponse())
sys.stdout.write(done["stdout"])
sys.stderr.write(done["stderr"])
sys.exit(done["returncode"])
"""


@pytest.fixture
def keeneye(keeneye, request, one_authority):
    """Has its database already, and trusts one authority, unless the test is marked `first_run`."""
    if not request.node.get_closest_marker("first_run"):
        migrated_sqlite(Path(keeneye.env["KEENEYE_DATA_DIR"], "keeneye.db"))
        keeneye.env["SSL_CERT_FILE"] = one_authority
    return keeneye


@pytest.fixture
def executable(keeneye, tmp_path_factory):
    """`keeneye` as a file, for git or a shell to run. It hands each call to a fork, which starts seconds sooner."""

    def run(request):
        call = request.json
        return json_response(200, vars(keeneye(*call.pop("arguments"), **call)))

    with Server() as server:
        server.answer = run
        path = tmp_path_factory.mktemp("bin") / "keeneye"
        relay = shlex.join([sys.executable, "-ISc", RELAY.format(port=server.server_port)])
        path.write_text(f'#!/bin/sh\nexec {relay} "$@"\n')
        path.chmod(0o755)
        yield path
        assert server.take_crashes() == []
