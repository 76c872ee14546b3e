import time

import httpx

from bot.settings import Settings
from bot.store import auth, repositories
from bot.store.database import open_database
from bot.web import api
from bot.web.api import RATE_BURST, REQUESTS_PER_SECOND, TeamRateLimiter
from bot.web.app import create_app


def test_a_burst_passes_and_then_requests_keep_to_the_rate(monkeypatch):
    limiter = TeamRateLimiter()

    def allowed(moment, requests):
        monkeypatch.setattr(time, "time", lambda: moment)
        return sum(limiter.allows(1) for _ in range(requests))

    assert allowed(0, RATE_BURST + 50) == RATE_BURST
    assert {allowed(1.001 * second, 2 * REQUESTS_PER_SECOND) for second in range(1, 120)} == {REQUESTS_PER_SECOND}
    assert allowed(200, RATE_BURST + 50) == RATE_BURST


async def test_a_team_that_asks_too_fast_is_told_when_to_return_and_hinders_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "RATE_BURST", 2)
    monkeypatch.setattr(api, "REQUESTS_PER_SECOND", 1)
    moment = time.time()
    monkeypatch.setattr(time, "time", lambda: moment)
    settings = Settings(data_dir=tmp_path, admin_token="the-admin-token")
    async with open_database(settings) as db:
        async with db.write() as tx:
            key = {
                team: (await auth.create_key(tx, await repositories.get_or_create_team(tx, team)))[1]
                for team in ("a/a", "b/b")
            }
        transport = httpx.ASGITransport(create_app(settings, db, lambda: None))
        async with httpx.AsyncClient(transport=transport, base_url="http://keeneye.test") as http:
            callers = [("a/a", key["a/a"])] * 3 + [("b/b", key["b/b"])] + [("a/a", "the-admin-token")] * 3
            answers = [
                await http.get(f"/v1/calibration/{team}", headers={"Authorization": f"Bearer {token}"})
                for team, token in callers
            ]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 200, 200, 200, 200]
    assert f"again in {int(answers[2].headers['Retry-After'])} s" in answers[2].json()["error"]
