"""`keeneye serve`: receive webhooks and, unless told otherwise, run the jobs too."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to `keeneye worker`.")] = False,
) -> None:
    """Run the GitHub App."""
    from bot.cli.daemon.processes import run_server

    run_server(host, port, with_worker=not no_worker)
