"""`keeneye lessons`: switching a lesson off, and on again."""

from typing import Annotated

import typer

from bot.cli.options import ServerUrl, Team

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Switch a lesson off or on. `keeneye stats` shows the lessons."
)

LessonId = Annotated[str, typer.Argument(metavar="LESSON-ID", help="As `keeneye stats` prints it.")]


@app.command()
def off(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Stop a lesson from silencing anything. No vote brings it back."""
    _switch(lesson_id, team, server, off=True)


@app.command()
def on(lesson_id: LessonId, team: Team = None, server: ServerUrl = None) -> None:
    """Let a lesson apply again, as long as the votes bear it out."""
    _switch(lesson_id, team, server, off=False)


def _switch(lesson_id: str, team: str | None, server: str | None, off: bool) -> None:
    from bot.cli.ledger import open_ledger, place_of, team_in
    from bot.cli.notices import say
    from bot.domain.errors import InputError
    from bot.settings import Settings

    ledger = open_ledger(Settings.from_environment(), server)
    team = team_in(ledger, team)
    lesson = ledger.switch_lesson(team, lesson_id.strip().lower(), off)
    if lesson is None:
        raise InputError(
            f"{team} has no lesson {lesson_id!r} {place_of(ledger)}. "
            "`keeneye stats`, with the same --team and --server, shows each lesson's id."
        )
    state = "off" if off else "on" if lesson.in_force else "on, but applies only once the votes bear it out"
    say(f"Lesson {lesson.id} of {team} is {state}: {lesson.sentence}")
