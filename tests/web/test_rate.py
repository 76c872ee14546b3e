import httpx

from bot.settings import Settings
from bot.store import auth, repositories
from bot.store.database import open_database
from bot.web import api
from bot.web.api import BURST, PER_SECOND, TeamRateLimiter
from bot.web.app import create_app


def test_a_burst_passes_and_then_requests_keep_to_the_rate():
    moment = 0
    limit = TeamRateLimiter(lambda: moment)
    assert [limit.take(1) for _ in range(BURST + 50)] == [0] * BURST + [1] * 50
    moment = 1
    assert [limit.take(1) for _ in range(PER_SECOND + 1)] == [0] * PER_SECOND + [1]
    moment = 10**6
    assert [limit.take(1) for _ in range(BURST + 1)].count(0) == BURST


async def test_a_team_that_asks_too_fast_is_told_when_to_return_and_hinders_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "BURST", 2)
    monkeypatch.setattr(api, "PER_SECOND", 0.001)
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
