"""The `keeneye` command. Each subcommand imports what it needs when it runs, so that `--help` stays quick."""

import sys
from typing import Annotated

import typer

from bot.cli.commands import events, learning, server
from bot.cli.commands.evaluation import eval_app
from bot.cli.commands.learning import calibrate, feedback, stats
from bot.cli.commands.policy import check, schema
from bot.cli.commands.review import pre_push, review
from bot.cli.commands.server import doctor, serve, worker
from bot.domain.errors import BAD_INPUT, InputError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (review, pre_push, check, schema, feedback, stats, calibrate, serve, worker, doctor):
    app.command()(command)
app.add_typer(learning.lessons_app, name="lessons")
app.add_typer(events.events_app, name="events")
app.add_typer(eval_app, name="eval")
app.add_typer(server.keys_app, name="keys")
app.add_typer(server.data_app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"keeneye {version('keeneye')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Keeneye reviews code changes with Claude, and shows its evidence."""


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"keeneye: {error}", err=True)
        sys.exit(BAD_INPUT)
