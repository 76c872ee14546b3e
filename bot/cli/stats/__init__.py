"""`keeneye stats`: how useful a team has found its reviews."""

import typer

from bot.cli.options import Format, OutputFormat, Team


def stats(team: Team = None, output_format: OutputFormat = Format.TEXT) -> None:
    """Show a team's precision, its rule profiles, the exemplars worth adding, and whether a gate is justified."""
    from rich.console import Console

    from bot.cli.stats.gathering import gather
    from bot.cli.stats.printing import print_stats

    found = gather(team)
    if output_format is Format.JSON:
        typer.echo(found.stats.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_stats(found.stats, found.teams, Console())
