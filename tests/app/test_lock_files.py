"""A lock file over the life of a pull request."""

from tests.review.test_lock_files import AWAY, BASE, lock
from tests.support.sample import CONFIG

LOCK = "package-lock.json"


async def test_a_new_source_closes_the_gate_until_the_lock_file_no_longer_has_it(bot, repo, model):
    model.findings = []
    repo.commit(BASE | {CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {LOCK: lock(pad=f"1.0.0 {AWAY}", tiny="1.0.0")})
    [thread] = pull.threads
    assert pull.check.conclusion == "failure"
    assert "now fetches `pad` from `evil.example`. It came from `registry.example`." in thread.body

    for packages, conclusion in (({"pad": f"1.0.0 {AWAY}"}, "failure"), ({"pad": "1.0.0"}, "success")):
        pull.push({LOCK: lock(fresh="1.0.0", **packages)})
        await bot.settle()
        assert (pull.check.conclusion, pull.threads) == (conclusion, [thread])
    assert "Fixed in" in thread.body
    assert "license" not in "".join(request.text for request in model.requests)
