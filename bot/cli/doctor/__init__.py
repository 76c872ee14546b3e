"""`keeneye doctor`: whether everything that a server depends on is in order. It changes nothing."""

from typing import Annotated

import typer

from bot.cli.options import Format, OutputFormat


def doctor(
    output_format: OutputFormat = Format.TEXT,
    timeout: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long each check may take.")] = 30,
) -> None:
    """Check the installation, and say how to fix what is wrong.

    Run it with the server's variables and as its user. Exits with 1 if a check failed; warnings do not count.
    """
    import asyncio

    from rich.console import Console

    from bot.cli.doctor.examination import examine
    from bot.cli.doctor.printing import as_json, print_results
    from bot.cli.doctor.results import is_healthy

    results = asyncio.run(examine(timeout))
    if output_format is Format.JSON:
        typer.echo(as_json(results))
    else:
        print_results(results, Console())
    raise typer.Exit(0 if is_healthy(results) else 1)
