"""Options that several commands share."""

from typing import Annotated

import typer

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
