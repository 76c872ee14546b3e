"""The runner for one process with no other service: jobs are tasks beside the web server."""

from collections.abc import Sequence

from bot.store.queue import JobRef
from workers.job_context import Services
from workers.runtime.dispatcher import Dispatcher
from workers.runtime.pool import open_pool


async def run_in_process(services: Services, dispatcher: Dispatcher) -> None:
    """Starts due jobs in this process, until it is cancelled."""
    async with open_pool(services) as pool:

        async def start(refs: Sequence[JobRef]) -> None:
            for ref in refs:
                if not pool.is_full:
                    pool.start(ref)

        await dispatcher.run(start)
