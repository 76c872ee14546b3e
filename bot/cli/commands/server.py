"""The commands for whoever runs a server: `serve`, `worker`, `doctor`, `keys` and `data`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands.options import OutputFormat, TextOrJson

keys_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Manage each team's keys to the /v1 routes.")
data_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Back up, restore and move the server's data.")


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to `keeneye worker`.")] = False,
) -> None:
    """Run the GitHub App."""
    from bot.cli.daemon import run_server

    run_server(host, port, with_worker=not no_worker)


def worker() -> None:
    """Run jobs from the Redis queue. Start as many as you need."""
    from bot.cli.daemon import run_worker

    run_worker()


def doctor(
    output_format: OutputFormat = TextOrJson.TEXT,
    timeout: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long each check may take.")] = 30,
) -> None:
    """Check the installation, and say how to fix what is wrong.

    Run it with the server's variables and as its user. Exits with 1 if a check failed; warnings do not count.
    """
    import asyncio

    from rich.console import Console

    from bot.cli.doctor.checks import run_checks
    from bot.cli.doctor.results import as_json, is_healthy, print_results

    results = asyncio.run(run_checks(timeout))
    if output_format is TextOrJson.JSON:
        typer.echo(as_json(results))
    else:
        print_results(results, Console())
    raise typer.Exit(0 if is_healthy(results) else 1)


@keys_app.command()
def create(
    team: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The only team that the key opens.")],
    label: Annotated[str, typer.Option(help="What the key is for, such as 'nightly CI'.")] = "",
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from bot.cli.keys import create_key

    create_key(team, label)


@keys_app.command("list")
def list_keys(
    team: Annotated[str | None, typer.Argument(metavar="[OWNER/NAME]", help="Only this team's keys.")] = None,
) -> None:
    """Print each key's id, date, team and label."""
    from bot.cli.keys import print_keys

    print_keys(team)


@keys_app.command()
def revoke(key: Annotated[str, typer.Argument(metavar="ID", help="The key's id, or the key itself.")]) -> None:
    """Make a key stop working at once."""
    from bot.cli.keys import revoke_key

    revoke_key(key)


@data_app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, such as keeneye.backup.")]) -> None:
    """Save the database and the stored secrets, running or not."""
    import asyncio

    from bot.cli import database
    from bot.settings import Settings

    typer.echo(asyncio.run(database.back_up(Settings.from_environment(), file)), err=True)


@data_app.command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="What `backup` wrote.")]) -> None:
    """Fill an empty database and data folder from a backup."""
    import asyncio

    from bot.cli import database
    from bot.settings import Settings

    typer.echo(asyncio.run(database.restore(Settings.from_environment(), file)), err=True)


@data_app.command()
def move(
    to: Annotated[
        str,
        typer.Option(
            metavar="URL",
            envvar="KEENEYE_MOVE_TO",
            help="An empty database, such as postgresql://user:password@host/name.",
        ),
    ],
) -> None:
    """Copy a stopped server's database into an empty one."""
    import asyncio

    from bot.cli import database
    from bot.settings import Settings

    typer.echo(asyncio.run(database.move(Settings.from_environment(), to)), err=True)
