"""Comments, replies and reactions."""

from tests.support.github.api.routing import Refusal, invalid, one, valid_body
from tests.support.github.comments import EMOJI
from tests.support.github.records import APP_LOGIN, new_id, user_json
from tests.support.server import json_response


def inline(call, number):
    return call.page([comment for comment in call.pull(number).all_comments if comment.path])


def conversation(call, number):
    return call.page([comment for comment in call.issue(number).all_comments if not comment.path])


def create(call, number):
    issue = call.issue(number)
    call.token.require(call.repo, "pull_requests" if issue in call.repo.pulls else "issues", "write")
    return json_response(201, issue.comment(valid_body(call.json.get("body")), APP_LOGIN).json())


def reply(call, number, comment_id):
    first = one([comment for comment in call.pull(number).all_comments if comment.path], comment_id)
    if first.parent:
        raise invalid("A reply must be to the first comment of its thread")
    return json_response(201, first.reply(valid_body(call.json.get("body")), APP_LOGIN).json())


def get(call, kind, comment_id):
    return _find(call, kind, comment_id).json()


def update(call, kind, comment_id):
    comment = _find(call, kind, comment_id)
    if comment.author != APP_LOGIN:
        raise Refusal(403, "Resource not accessible by integration")
    comment.edit(valid_body(call.json.get("body")))
    return comment.json()


def react(call, kind, comment_id):
    comment, content = _find(call, kind, comment_id), call.json.get("content")
    if content not in (*EMOJI.values(), "heart"):
        raise invalid(f"{content!r} is not a reaction")
    login = call.token.login
    status = 200 if (login, content) in comment.reactions else 201
    comment.react(content, login)
    return json_response(status, {"id": new_id(), "content": content, "user": user_json(login)})


def _find(call, kind, comment_id):
    every = [comment for issue in call.repo.issues.values() for comment in issue.all_comments]
    return one([comment for comment in every if bool(comment.path) == (kind == "pulls")], comment_id)
