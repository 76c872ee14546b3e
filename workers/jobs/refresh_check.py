"""The job that brings comments and a completed check up to date after a decision, or a twin's. It asks no model."""

from bot.domain.tasks import RefreshCheck
from bot.lifecycle.posting import plan
from bot.store import pulls
from workers.steps import check_run, publishing
from workers.steps.desk import open_desk
from workers.steps.recovery import recover
from workers.work import Work


async def run(work: Work, task: RefreshCheck) -> None:
    async with open_desk(work, task.repository, task.number) as desk:
        round_ = await desk.latest_round()
        # An unfinished round reads the present state when it finishes.
        if not (round_ and round_.finished_at):
            return
        await recover(desk)
        if desk.known.author_id is None:
            author = (await desk.pull()).author
            async with work.write() as tx:
                await pulls.amend(tx, desk.known.id, author_id=author.node_id)
        if not task.for_twin:
            # First, since a restored database learns of a decision only from its comment.
            planned = plan(await desk.threads(), desk.known.gates(desk.repository.config.comment_on))
            await publishing.update_comments(desk, planned, desk.links(round_.head))
            async with work.write() as tx:
                await check_run.tell_twins(tx, desk, round_.head)
        if round_.speaks:
            await check_run.refresh(desk, round_)
