from bot.domain.tasks import Chore
from workers.work import Defer, Work


async def run(work: Work, task: Chore) -> None:
    raise Defer(3600)
