"""A pull request: where it stands now, what any of its reviews suppressed, and its history."""

from typing import Any

from sqlalchemy import Row
from starlette.responses import Response

from bot.domain.finding import LEARNED
from bot.domain.report import Report
from bot.github.messages.links import diff_url
from bot.lifecycle.posting import posting_of
from bot.lifecycle.threads import Status
from bot.lifecycle.verdict import conclude_commit
from bot.review.identity import is_same_problem
from bot.store import listings, marks, repositories, rounds, standings
from bot.store.database import Tx
from bot.store.marks import Marks
from bot.store.rounds import Suppression
from bot.web.dashboard.journey import journey
from bot.web.dashboard.request import PageRequest, found

MAX_REVIEWS = 200


async def show(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        pull = found(await listings.pull(tx, request.scope, request.id), "pull request")
        team, latest = pull.repository_id, await rounds.latest(tx, pull.id)
        failure = await listings.review_failure(tx, request.scope, pull.id)
        if latest is None:
            return request.page("pull", pull=pull, failure=failure, review=None)
        comment_on = (await repositories.config_of(tx, team)).comment_on
        standing = await standings.of_round(tx, team, latest, comment_on)
        waiting, begun = await standings.twins(tx, team, pull.github_id, pull.number, latest.head, comment_on)
        conclusion, twin = conclude_commit(standing, [] if pull.closed_at or not latest.speaks else waiting + begun)
        review = found(await listings.review(tx, request.scope, latest.id), "review")
        return request.page(
            "pull",
            pull=pull,
            failure=failure,
            standing=standing,
            conclusion=conclusion if latest.finished_at else None,
            twin=twin,
            history=await listings.reviews(tx, request.scope, MAX_REVIEWS, repository_id=team, number=pull.number),
            **await about_review(tx, review),
        )


async def about_review(tx: Tx, review: Row[Any]) -> dict[str, Any]:
    """Returns what a page needs to show a review, and its pull request's findings as they stand now."""
    report = Report.model_validate(review.report) if review.report else None
    given = await marks.of_pull(tx, review.repository_id, review.pull_id, review.number)
    return {
        "review": review,
        "report": report,
        "posting": posting_of(report) if report else None,
        "threads": {thread.finding.id: thread for thread in given.reported},
        "settled": [thread for thread in given.reported if thread.status is not Status.OPEN],
        "silenced": _never_reported(given),
        "marks": given,
        "diff_url": diff_url,
        "journey": journey,
        "learned": LEARNED,
    }


def _never_reported(given: Marks) -> list[Suppression]:
    """Each problem once, as it was last suppressed."""
    distinct: list[Suppression] = []
    for each in given.suppressions:
        if given.allows(each.finding) and not any(is_same_problem(each.finding, it.finding) for it in distinct):
            distinct.append(each)
    return distinct
