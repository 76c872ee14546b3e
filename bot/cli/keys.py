"""Carries out `keeneye keys`. Only keys and their listing go to standard output, for scripts."""

import typer

from bot.cli.database import transact
from bot.cli.teams import checked_team
from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store import auth, repositories
from bot.store.database import Tx


def create_key(team: str, label: str) -> None:
    team = checked_team(team)

    async def create(tx: Tx) -> tuple[str, str]:
        return await auth.create_key(tx, await repositories.get_or_create_team(tx, team), label)

    key_id, key = transact(Settings.from_environment(), create, writes=True)
    typer.echo(key)
    typer.echo(f"Key {key_id} opens {team}. Copy it now: only its hash is kept.", err=True)


def print_keys(team: str | None) -> None:
    async def read(tx: Tx) -> list[auth.ApiKey]:
        if team is None:
            return await auth.list_keys(tx)
        repository_id = await repositories.find_team(tx, team)
        return await auth.list_keys(tx, repository_id) if repository_id else []

    keys = transact(Settings.from_environment(), read)
    for key in keys:
        typer.echo(_printable(f"{key.id}  {key.created_at:%Y-%m-%d}  {key.team}  {key.label}").rstrip())
    if not keys:
        typer.echo("There are no keys. `keeneye keys create OWNER/NAME` makes one.", err=True)


def revoke_key(key_or_id: str) -> None:
    if not transact(Settings.from_environment(), lambda tx: auth.revoke_key(tx, key_or_id.strip()), writes=True):
        raise InputError("There is no such key. `keeneye keys list` shows their ids.")
    typer.echo("Revoked.", err=True)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
