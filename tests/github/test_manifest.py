from bot.github.registration import load_manifest


def test_the_events_that_come_with_a_permission_are_never_missing():
    subscribed = ["issue_comment", "pull_request", "pull_request_review_comment", "repository"]
    assert load_manifest().missing_events(subscribed) == ["merge_group"]
