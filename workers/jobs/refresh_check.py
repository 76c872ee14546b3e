"""The job that brings a completed check up to date after a maintainer has overruled something. It asks no model."""

from bot.domain.tasks import RefreshCheck
from workers.steps import check_run
from workers.steps.desk import open_desk
from workers.work import Work


async def run(work: Work, task: RefreshCheck) -> None:
    async with open_desk(work, task.repository, task.number) as desk:
        round_ = await desk.latest_round()
        # An unfinished round reads the present state when it finishes.
        if not (round_ and round_.finished_at and round_.report and not round_.skipped):
            return
        if task.hidden_on is None:
            await check_run.complete(desk, round_)
        elif task.hidden_on == round_.head and not desk.known.closed_at:
            await check_run.reassert(desk, round_)
