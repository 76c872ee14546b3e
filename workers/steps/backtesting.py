"""Back-testing the exemplars of a maintainer's pull request. They are tried out, and never applied."""

import asyncio
from dataclasses import replace

from bot.changes.history import Branch
from bot.domain.backtest import Backtest
from bot.domain.report import Report
from bot.policy.load import load_policy
from bot.policy.places import Role, role_of
from bot.review.backtest import CAP_DOLLARS, backtest
from bot.review.subject import Subject
from bot.store.journal import Purpose
from bot.store.rounds import Round
from workers.steps.desk import Desk
from workers.steps.replaying import open_replaying_meter


async def backtest_of(
    desk: Desk, round_: Round, subject: Subject, branch: Branch, earlier: Report | None
) -> Backtest | None:
    change, pushed = subject.change, subject.earlier.pushed
    paths = {path for path in change.touched if role_of(path) is Role.EXEMPLARS}
    if not paths:
        return None
    last = earlier.backtest if earlier else None
    if last and last.finished and pushed and paths.isdisjoint(pushed.by_path):
        return last
    old, new = await asyncio.to_thread(lambda: [load_policy(side, ()).exemplars for side in (change.base, change.head)])
    if set(old) == set(new):
        return None
    meter = await open_replaying_meter(desk, round_, outsider=False, purpose=Purpose.BACKTEST, cap=CAP_DOLLARS)
    return await backtest(old, replace(subject.policy, exemplars=new), subject.learned.rated, branch, meter)
