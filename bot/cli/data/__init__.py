"""`keeneye data`: backing up, restoring and moving what the server has stored."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Back up, restore and move the server's data.")


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, such as keeneye.backup.")]) -> None:
    """Save the database and the stored secrets, running or not."""
    import asyncio

    from bot.cli.data import transfer
    from bot.settings import Settings

    typer.echo(asyncio.run(transfer.back_up(Settings.from_environment(), file)), err=True)


@app.command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="What `backup` wrote.")]) -> None:
    """Fill an empty database and data folder from a backup."""
    import asyncio

    from bot.cli.data import transfer
    from bot.settings import Settings

    typer.echo(asyncio.run(transfer.restore(Settings.from_environment(), file)), err=True)


@app.command()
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

    from bot.cli.data import transfer
    from bot.settings import Settings

    typer.echo(asyncio.run(transfer.move(Settings.from_environment(), to)), err=True)
