"""`keeneye events`: the record of findings and feedback."""

from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Work with the record of findings and feedback.")


@app.command()
def export(
    team: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Only this repository's events.")] = None,
) -> None:
    """Print the events as JSON, one a line, oldest first."""
    import asyncio

    from bot.settings import Settings
    from bot.store import events
    from bot.store.database import open_database

    async def run() -> None:
        async with open_database(Settings.from_environment()) as db, db.read() as tx:
            async for event in events.read(tx, team):
                typer.echo(event.model_dump_json(ensure_ascii=True))

    asyncio.run(run())
