"""The runner for one process with no other service: jobs are tasks beside the web server."""

from collections.abc import Sequence

from bot.store.jobs import Ticket
from workers.crew import open_crew
from workers.dispatcher import Dispatcher
from workers.services import Services


async def run_in_process(services: Services, dispatcher: Dispatcher) -> None:
    """Runs until it is cancelled."""
    async with open_crew(services) as crew:

        async def start(tickets: Sequence[Ticket]) -> None:
            for ticket in tickets:
                if not crew.is_full:
                    crew.start(ticket)

        await dispatcher.run(start)
