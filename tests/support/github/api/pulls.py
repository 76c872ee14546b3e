"""Pull requests and their reviews."""

from tests.support.github.api.routing import invalid, one, valid_body
from tests.support.github.comments import Comment
from tests.support.github.records import APP_LOGIN, Review

STATES = {None: "PENDING", "COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
COMMENT_FIELDS = {"path", "body", "line", "side", "start_line", "start_side"}
MAX_FILES = 3000


def get(call, number):
    return call.pull(number).json()


def files(call, number):
    return call.page(call.pull(number).changed_files()[:MAX_FILES], _file_json)


def reviews(call, number):
    return call.page(call.pull(number).all_reviews)


def review_comments(call, number, review_id):
    return call.page(one(call.pull(number).all_reviews, review_id).comments)


def create_review(call, number):
    """All of it is refused for one bad part, without saying which."""
    pull, asked = call.pull(number), call.json
    commit_id, drafts = asked.get("commit_id", pull.head_sha), asked.get("comments", [])
    if asked.get("event") not in STATES:
        raise invalid("The event is not one of APPROVE, REQUEST_CHANGES and COMMENT")
    if asked.get("event") in ("COMMENT", "REQUEST_CHANGES"):
        valid_body(asked.get("body"))
    if any(review.state == "PENDING" for review in pull.all_reviews):
        raise invalid("User can only have one pending review per pull request")
    if commit_id not in pull.heads or not call.repo.git.has_commit(commit_id):
        raise invalid("The commitOID is not part of the pull request")
    changed = {file.path: file for file in pull.changed_files(commit_id)}
    for draft in drafts:
        _check_comment(draft, changed)

    review = Review(pull, APP_LOGIN, asked.get("body", ""), commit_id, STATES[asked.get("event")])
    places = [{key: value for key, value in draft.items() if key != "start_side"} for draft in drafts]
    pull.all_comments += [Comment(pull, APP_LOGIN, commit_id=commit_id, review=review, **place) for place in places]
    pull.all_reviews.append(review)
    if review.state != "PENDING":
        for comment in review.comments:
            comment.announce("created")
    return review.json()


def delete_review(call, number, review_id):
    pull = call.pull(number)
    review = one(pull.all_reviews, review_id)
    if review.state != "PENDING":
        raise invalid("Can not delete a non-pending pull request review")
    pull.all_comments = [comment for comment in pull.all_comments if comment.review is not review]
    pull.all_reviews.remove(review)
    return review.json()


def _check_comment(draft, changed):
    valid_body(draft.get("body"))
    if unfit := [key for key, value in draft.items() if key not in COMMENT_FIELDS or value is None]:
        raise invalid(f"A review's comment cannot have {unfit[0]} = {draft[unfit[0]]!r}")
    if draft.get("path") not in changed:
        raise invalid("Path could not be resolved")
    file, side = changed[draft["path"]], draft.get("side", "RIGHT")
    hunk = file.hunk_of(draft.get("line"), side)
    if hunk is None or side not in ("LEFT", "RIGHT"):
        raise invalid("Line could not be resolved")
    if "start_line" in draft:
        if draft["start_line"] >= draft["line"]:
            raise invalid("The start line must precede the end line")
        if "start_side" not in draft or file.hunk_of(draft["start_line"], draft["start_side"]) != hunk:
            raise invalid("The start line must be part of the same hunk as the line")


def _file_json(file):
    signs = [line[:1] for line in file.patch.split("\n")]
    fields = {"filename": file.path, "status": file.status}
    fields |= {"additions": signs.count("+"), "deletions": signs.count("-")}
    fields |= {"previous_filename": file.old_path} if file.status == "renamed" else {}
    return fields | ({"patch": file.patch} if file.patch else {})
