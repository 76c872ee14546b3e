"""The dashboard's queries, with every filter and every kind of viewer, on both databases."""

from bot.domain.report import Report
from bot.domain.stats import calendar_months
from bot.domain.tasks import RepositoryRef, ReviewPull
from bot.store import pulls, queue, reports, repositories, review_runs, spending
from bot.store.database import now
from bot.store.repositories import EVERYTHING, ViewerScope

SHOP = RepositoryRef(github_id=2**40, name="acme/shop", installation_id=1)


async def review(tx, report):
    repository = await repositories.get_or_create(tx, SHOP)
    pull = await pulls.get_or_create(tx, repository.id, 7)
    run = await review_runs.begin(tx, pull.id, 99, "a" * 40, "main")
    await spending.reserve(tx, repository.id, pull.id, 0.5, False, run.id)
    await review_runs.amend(tx, run, report=report, finished_at=now())


async def test_every_query_runs_and_keeps_to_the_viewers_scope(db):
    month = calendar_months(now().date())[0]
    async with db.write() as tx:
        await review(tx, Report(verdict="pass"))
        await queue.add(tx, "push", ReviewPull(repository=SHOP, number=7))
        await queue.finish(tx, await queue.claim(tx, (await queue.due(tx, 1))[0], 60), "It broke.")
    filters = {"repository_id": 1, "named": "SHOP", "number": 7, "result": reports.ReviewResult.CLEAN, "period": month}

    for github_ids, visible in ((None, True), ({SHOP.github_id}, True), ({5}, False), ((), False)):
        scope = EVERYTHING if github_ids is None else ViewerScope(frozenset(github_ids))
        async with db.read() as tx:
            answers = [
                await reports.activity_by_day(tx, scope, month, 1),
                (await reports.spend(tx, scope, month, 1)).dollars,
                await reports.reviews(tx, scope, 10, **filters),
                await reports.review(tx, scope, 1),
                await reports.pull(tx, scope, 1),
                await reports.pull_named(tx, scope, "Acme/Shop", 7),
                await reports.review_failure(tx, scope, 1),
                await reports.repository(tx, scope, 1),
                await reports.usual_base_branch(tx, scope, 1),
                await reports.count_repositories(tx, scope),
                await reports.repositories_by_name(tx, scope, month, 10, 0, "acme"),
                await reports.repositories_by_use(tx, scope, month, 10),
                await reports.failing_jobs(tx, scope, 10, 0),
            ]
            assert [bool(answer) for answer in answers] == [visible] * len(answers)
            assert not await reports.findings_by_rule(tx, scope, month, 1)
            assert not await reports.rated_cases(tx, scope, month, 1)
            assert not (await reports.policy_status(tx, scope, 1)).exemplars
            assert not await queue.halted_reviews(tx, scope)
            assert not await reports.reviews(tx, scope, 10, named="100%_\0")


async def test_a_report_with_text_that_postgresql_cannot_parse_still_gives_its_suppressions(db):
    async with db.write() as tx:
        await review(tx, Report(verdict="incomplete", failures=("The file has \0 in it.",)))
        assert await review_runs.suppressions(tx, 1) == []
