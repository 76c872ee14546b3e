"""`keeneye events`: the record of findings and feedback."""

from typing import Annotated

import typer

from bot.cli.commands.options import ServerUrl, ShareCode
from bot.domain.errors import InputError

events_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Work with the record of findings and feedback."
)


@events_app.command()
def export(
    team: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Only this repository's events.")] = None,
) -> None:
    """Print the events as JSON, one a line, oldest first."""
    import asyncio

    from bot.settings import Settings
    from bot.store import event_log, repositories
    from bot.store.database import open_database

    async def run() -> None:
        async with open_database(Settings.from_environment()) as db, db.read() as tx:
            if team is not None and await repositories.find_team(tx, team) is None:
                raise InputError(f"This database has no team {team!r}. Check --team and KEENEYE_DATA_DIR.")
            async for event in event_log.read(tx, team):
                typer.echo(event.model_dump_json(ensure_ascii=True))

    asyncio.run(run())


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
    from bot.cli.import_events import run_import

    raise typer.Exit(run_import(file, team, server, share_code))


@events_app.command()
def flush(
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Needed only when events wait for several servers.")
    ] = None,
) -> None:
    """Deliver the events that wait on disk for a server. Exits 3 if some still wait, or were refused."""
    from bot.cli.backends.server import ServerBackend, outbox_of
    from bot.cli.data_folder import using_data_folder
    from bot.domain.phrases import count
    from bot.settings import Settings

    settings = Settings.from_environment()
    with using_data_folder():
        servers = sorted(outbox_of(settings).waiting()) if server is None else [server]
    if not servers:
        typer.echo("No events are waiting.")
        return
    if len(servers) > 1:  # the key belongs to one of them, and the others must not see it
        raise InputError(f"Events wait for {' and '.join(servers)}. Name the one that the key is for with --server.")
    ledger = ServerBackend(settings, servers[0])
    delivery = ledger.flush()
    typer.echo(f"Delivered {count(delivery.delivered, 'event')} to {ledger.server}.")
    raise typer.Exit(3 if delivery.waiting or delivery.refused else 0)


@events_app.command()
def rebuild() -> None:
    """Work out every team's rated findings and rule profiles again from the events."""
    from bot.cli.database import transact
    from bot.settings import Settings
    from bot.store import event_log

    transact(Settings.from_environment(), event_log.rebuild, writes=True)
    typer.echo("Rebuilt the rated findings and rule profiles from the events.")
