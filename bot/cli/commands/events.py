"""`keeneye events`: the record of findings and feedback."""

from typing import Annotated

import typer

from bot.cli.commands.options import ServerUrl, ShareCode

events_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Work with the record of findings and feedback."
)


@events_app.command()
def export(
    team: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Only this repository's events.")] = None,
) -> None:
    """Print the events as JSON, one a line, oldest first."""
    import asyncio

    from bot.cli.database import export_events
    from bot.settings import Settings

    asyncio.run(export_events(Settings.from_environment(), team))


@events_app.command("import")
def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="An export, or any tool's SARIF; - is standard input.")],
    team: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/NAME", help="By default, an export's own, and for SARIF the one that origin names."
        ),
    ] = None,
    server: ServerUrl = None,
    share_code: ShareCode = False,
) -> None:
    """Record the events of an export, or the results of a SARIF file. What was imported before counts once.

    Exits 2, with nothing recorded, if any part of the file is bad, and 3 if the server has not taken all of it.
    """
    from bot.cli.events import run_import

    raise typer.Exit(run_import(file, team, server, share_code))


@events_app.command()
def flush(
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Needed only when events wait for several servers.")
    ] = None,
) -> None:
    """Deliver the events that wait on disk for a server. Exits 3 if some still wait, or were refused."""
    from bot.cli.events import run_flush

    raise typer.Exit(run_flush(server))


@events_app.command()
def rebuild() -> None:
    """Work out every team's rated findings and rule profiles again from the events."""
    from bot.cli.database import transact
    from bot.settings import Settings
    from bot.store import event_log

    transact(Settings.from_environment(), event_log.rebuild, writes=True)
    typer.echo("Rebuilt the rated findings and rule profiles from the events.")
