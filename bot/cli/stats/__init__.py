"""`keeneye stats`: how useful a team has found its reviews."""

import typer

from bot.cli.options import Format, OutputFormat, ServerUrl, Team


def stats(team: Team = None, server: ServerUrl = None, output_format: OutputFormat = Format.TEXT) -> None:
    """Show a team's precision and cost, its lessons and rule profiles, and whether a gate is justified."""
    from rich.console import Console

    from bot.cli.ledger import open_ledger
    from bot.cli.stats.gathering import gather
    from bot.cli.stats.printing import print_stats
    from bot.settings import Settings

    ledger = open_ledger(Settings.from_environment(), server)
    found = gather(ledger, team)
    if output_format is Format.JSON:
        typer.echo(found.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_stats(found, ledger, Console())
