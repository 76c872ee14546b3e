"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


OutputFormat = Annotated[TextOrJson, typer.Option("--format", case_sensitive=False, help="How to print the result.")]
Team = Annotated[
    str | None,
    typer.Option("--team", metavar="OWNER/NAME", help="The team. By default, the repository that origin names."),
]
ServerUrl = Annotated[
    str | None,
    typer.Option(
        "--server", metavar="URL", help="Use this Keeneye server, with KEENEYE_API_KEY, and not the local database."
    ),
]
ShareCode = Annotated[
    bool, typer.Option("--share-code", help="Also send the server each finding's title, explanation, path and code.")
]
