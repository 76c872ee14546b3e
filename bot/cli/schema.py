"""`keeneye schema`: print a policy file's JSON Schema."""

from enum import StrEnum
from typing import Annotated

import typer


class File(StrEnum):
    CONFIG = "keeneye"
    ORGANISATION = "keeneye-organisation"
    EXEMPLARS = "review-exemplars"
    KNOWLEDGE = "review-knowledge"


def schema(file: Annotated[File, typer.Argument(help="The policy file's name, without .yaml.")]) -> None:
    """Print a policy file's JSON Schema, for editors."""
    from bot.policy.schemas import schema_of

    typer.echo(schema_of(file), nl=False)
