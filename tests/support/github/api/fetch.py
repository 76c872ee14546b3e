"""Git's smart HTTP protocol, for fetching only."""

import subprocess

from tests.support.github.api.routing import Refusal
from tests.support.repos import GIT_ENV
from tests.support.server import Response

UPLOAD_PACK = ["git", "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack"]


def answer(call):
    token = call.github.tokens.of(call)
    owner, name = call.request.path.split("/")[1:3]
    repo = call.find_repo(f"{owner}/{name.removesuffix('.git')}")
    if repo.private and not token.secret:
        raise Refusal(401, "Requires authentication", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    token.require(repo, "contents", "read")
    if call.method == "POST":
        return _response("result", _upload_pack(call, repo))
    if call.query.get("service") != "git-upload-pack":
        raise Refusal(403, "Write access to repository not granted.")
    greeting = b"" if "version=2" in call.headers.get("Git-Protocol", "") else b"001e# service=git-upload-pack\n0000"
    return _response("advertisement", greeting + _upload_pack(call, repo, "--advertise-refs"))


def _upload_pack(call, repo, *options):
    """Its exit status does not matter: it tells the client of a missing commit inside its answer."""
    env = GIT_ENV | {"GIT_PROTOCOL": call.headers.get("Git-Protocol", "")}
    command = [*UPLOAD_PACK, "--stateless-rpc", *options, repo.git.path]
    return subprocess.run(command, input=call.request.body, env=env, capture_output=True).stdout


def _response(kind, body):
    return Response(200, body, {"Content-Type": f"application/x-git-upload-pack-{kind}"})
