"""The fake GitHub (fixtures `github`, `repo`): one stateful server, with real git repositories behind it.

A test says what people do. Each verb sends the signed webhook that GitHub would, and returns when it is answered:

    def test_a_fix_is_noticed(app, repo, model):       # repo holds sample.BASE, and the App is installed on it
        pull = repo.open_pull()                        # sample.CHANGE, unless given other files
        assert app.wait_for_check(pull).conclusion == "neutral"
        [thread] = pull.threads
        thread.reply("Can months be 0?")
        assert "plan_months" in pull.next_reply().body
        model.on("recheck", verdict("reject"))
        pull.push(FIX)
        assert app.wait_for_check(pull).conclusion == "success"

Files are a dict from path to text, bytes, Symlink, Submodule, or None to delete. People are logins: "maria" is an
admin, "devi" has write access and opens the pull requests, a login that ends in "[bot]" is a bot, and anyone else is
a stranger until `repo.grant(login, role)`.

    fake.py        create_repo; calls; faults: fail, drop_answer, perform_late, hang
    repo.py        commit, open_pull, open_issue, grant, rename, transfer
    pull.py        push, force_push, comment, add_check, merge...; reviews, threads, check, next_reply
    comments.py    reply, react, unreact, delete
    records.py     checks (rerun), reviews, installations (grant, revoke, suspend, uninstall)
    webhooks.py    holding deliveries back, redelivering, sending at once
    api/access.py  tokens: expire, lag
    api/oauth.py   signing in with GitHub: enable, revoke, the tokens' lifetime
    api/           what the App may ask, and what GitHub refuses

The test fails if the App asks for a route that the fake lacks, or posts a reply that the test never reads.
"""

from tests.support.github.fake import FakeGitHub
from tests.support.github.webhooks import send_together

__all__ = ["FakeGitHub", "send_together"]
