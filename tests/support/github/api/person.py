"""What a person does through the API rather than by the fake's verbs, as in tests/live: `github.authors_token`."""

import base64

from tests.support.github.api.routing import Refusal, invalid
from tests.support.github.records import AUTHOR
from tests.support.server import Response, json_response


def branch(call, name):
    if not (tip := call.repo.git.tip(name)):
        raise Refusal(404)
    return {"ref": f"refs/heads/{name}", "object": {"type": "commit", "sha": tip}}


def create_branch(call):
    name = call.json["ref"].removeprefix("refs/heads/")
    if call.repo.git.tip(name):
        raise invalid("Reference already exists")
    call.repo.git.raw("update-ref", call.json["ref"], call.json["sha"])
    return json_response(201, branch(call, name))


def delete_branch(call, name):
    call.repo.git.raw("update-ref", "-d", branch(call, name)["ref"])
    return Response(204)


def put_file(call, path):
    """To replace a file, its present blob has to be named."""
    repo, name = call.repo, call.json["branch"]
    present = _blob(repo, branch(call, name)["ref"], path)
    if call.json.get("sha") != present:
        raise Refusal(409 if "sha" in call.json else 422, f"{path} does not match the sha that was given")
    files = {path: base64.b64decode(call.json["content"])}
    pull = next((pull for pull in repo.pulls if (pull.branch, pull.state) == (name, "open")), None)
    commit = pull.push(files) if pull else repo.commit(files, name)
    answer = {"content": {"path": path, "sha": _blob(repo, commit, path)}, "commit": {"sha": commit}}
    return json_response(200 if present else 201, answer)


def open_pull(call):
    asked = call.json
    head = branch(call, asked["head"])["object"]["sha"]
    details = {"title": asked["title"], "body": asked.get("body"), "base": asked["base"], "branch": asked["head"]}
    return json_response(201, call.repo.open_pull(head=head, by=AUTHOR, **details).json())


def close_pull(call, number):
    if call.json != {"state": "closed"}:
        raise invalid("The fake can only close a pull request")
    call.pull(number).close(AUTHOR)
    return call.pull(number).json()


def _blob(repo, commit, path):
    return repo.git.raw("rev-parse", "--quiet", "--verify", f"{commit}:{path}", check=False).decode().strip() or None


ROUTES = [
    ("GET /git/ref/heads/(.+)", "contents", branch),
    ("POST /git/refs", "contents", create_branch),
    ("DELETE /git/refs/heads/(.+)", "contents", delete_branch),
    ("PUT /contents/(.+)", "contents", put_file),
    ("POST /pulls", "pull_requests", open_pull),
    (r"PATCH /pulls/(\d+)", "pull_requests", close_pull),
]
