"""`keeneye keys`: who may use the calibration service."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bot.domain.errors import InputError

if TYPE_CHECKING:
    from bot.store.database import Tx

_Result = TypeVar("_Result")

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Manage each team's keys to the /v1 routes.")


@app.command()
def create(
    team: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The only team that the key opens.")],
    label: Annotated[str, typer.Option(help="What the key is for, such as 'nightly CI'.")] = "",
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from bot.cli.teams import checked_team
    from bot.store import keys, repositories

    team = checked_team(team)

    async def make(tx: "Tx") -> tuple[str, str]:
        return await keys.create(tx, await repositories.team(tx, team), label)

    key_id, key = _in_transaction(make)
    typer.echo(key)
    typer.echo(f"Key {key_id} opens {team}. Copy it now: only its hash is kept.", err=True)


@app.command("list")
def list_keys(
    team: Annotated[str | None, typer.Argument(metavar="[OWNER/NAME]", help="Only this team's keys.")] = None,
) -> None:
    """Print each key's id, date, team and label."""
    from bot.store import keys, repositories

    async def read(tx: "Tx") -> list[keys.Listed]:
        if team is None:
            return await keys.listed(tx)
        repository_id = await repositories.find_team(tx, team)
        return await keys.listed(tx, repository_id) if repository_id else []

    listed = _in_transaction(read)
    for key in listed:
        typer.echo(_printable(f"{key.id}  {key.created_at:%Y-%m-%d}  {key.team}  {key.label}").rstrip())
    if not listed:
        typer.echo("There are no keys. `keeneye keys create OWNER/NAME` makes one.", err=True)


@app.command()
def revoke(key: Annotated[str, typer.Argument(metavar="ID", help="The key's id, or the key itself.")]) -> None:
    """Make a key stop working at once."""
    from bot.store import keys

    if not _in_transaction(lambda tx: keys.revoke(tx, key.strip())):
        raise InputError("There is no such key. `keeneye keys list` shows their ids.")
    typer.echo("Revoked.", err=True)


def _in_transaction(work: Callable[["Tx"], Awaitable[_Result]]) -> _Result:
    from bot.cli.database import transact
    from bot.settings import Settings

    return transact(Settings.from_environment(), work, writes=True)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
