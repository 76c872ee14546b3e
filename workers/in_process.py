"""The runner for one process with no other service: jobs are tasks beside the web server."""

import asyncio
from collections.abc import Sequence

from bot.store.jobs import Ticket
from workers.dispatcher import Dispatcher
from workers.runner import run_job
from workers.work import Services


async def run_in_process(services: Services, dispatcher: Dispatcher) -> None:
    """Runs until it is cancelled, and then hands back the jobs that it holds."""
    running: set[Ticket] = set()

    async def run(ticket: Ticket) -> None:
        try:
            await run_job(services, ticket)
        finally:
            running.discard(ticket)

    async with asyncio.TaskGroup() as group:

        async def start(tickets: Sequence[Ticket]) -> None:
            for ticket in tickets:
                if ticket not in running and len(running) < services.settings.max_jobs:
                    running.add(ticket)
                    group.create_task(run(ticket))

        await dispatcher.run(start)
