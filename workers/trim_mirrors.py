from workers.work import Services


async def keep_trimming(services: Services) -> None:
    """Runs in every process that runs jobs, until it is cancelled."""
