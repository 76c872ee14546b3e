"""The `keeneye` command. Each subcommand imports what it needs when it runs, so that `--help` stays quick."""

import sys
from typing import Annotated

import typer

from bot.cli import data, events, keys, lessons
from bot.cli.calibrate import calibrate
from bot.cli.check import check
from bot.cli.collector import spare_what_is_imported
from bot.cli.doctor import doctor
from bot.cli.eval import app as evaluation
from bot.cli.feedback import feedback
from bot.cli.pre_push import pre_push
from bot.cli.review import review
from bot.cli.schema import schema
from bot.cli.serve import serve
from bot.cli.stats import stats
from bot.cli.worker import worker
from bot.domain.errors import BAD_INPUT, InputError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (review, pre_push, check, schema, feedback, stats, calibrate, serve, worker, doctor):
    app.command()(command)
app.add_typer(lessons.app, name="lessons")
app.add_typer(events.app, name="events")
app.add_typer(evaluation, name="eval")
app.add_typer(keys.app, name="keys")
app.add_typer(data.app, name="data")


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
    spare_what_is_imported()
    try:
        app()
    except InputError as error:
        typer.echo(f"keeneye: {error}", err=True)
        sys.exit(BAD_INPUT)
