"""`keeneye worker`: run jobs apart from the web server."""


def worker() -> None:
    """Run jobs from the Redis queue. Start as many as you need."""
    from bot.cli.daemon.processes import run_worker

    run_worker()
