"""A worked example of what a review should, or should not, report."""

import io
import re
from enum import StrEnum
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from bot.changes.gitignore import matches
from bot.domain.finding import Category, Principle
from bot.policy.entry import Entry
from bot.policy.patterns import Patterns
from bot.policy.values import one_of


class ExemplarType(StrEnum):
    TRUE_POSITIVE = "true-positive"
    FALSE_POSITIVE = "false-positive"
    BORDERLINE = "borderline"


class Exemplar(Entry):
    """One entry of `review-exemplars.yaml`."""

    type: Annotated[ExemplarType, one_of(ExemplarType)] = Field(description="Whether such code deserves a finding.")
    category: Annotated[Category, one_of(Category)] = Field(description="The category that the finding would have.")
    diff: str = Field(description="A few changed lines, with the context needed to judge them.")
    verdict: str = Field(description="The right call, and the reason for it.")
    principle: Annotated[Principle, one_of(Principle)] = Field(description="The principle that it shows at work.")
    paths: Patterns = Field(default=(), description="Gitignore patterns for the files it applies to; by default, all.")
    builtin: SkipJsonSchema[bool] = False

    def applies_to(self, path: str) -> bool:
        return not self.paths or matches(self.paths, path)


def to_yaml(exemplar: Exemplar) -> str:
    """An entry to paste under `exemplars:`."""
    entry = exemplar.model_dump(mode="json", exclude={"builtin"}, exclude_defaults=True)
    entry |= {field: _styled(entry[field]) for field in ("id", "diff", "verdict")}
    yaml = YAML()
    yaml.width = 1_000_000  # never fold a line
    written = io.StringIO()
    yaml.dump([entry], written)
    return re.sub(r"(?m)^(?=.)", "  ", written.getvalue())


def _styled(text: str) -> object:
    if not all(char.isprintable() or char in "\n\t" for char in text):
        return DoubleQuotedScalarString(text)  # only quotes can hold an escape
    if "\n" not in text:
        return text
    # A block that ends in blank lines needs a document marker after it, which would end the file it is pasted into.
    return LiteralScalarString(text) if text.removesuffix("\n")[-1:].strip() else DoubleQuotedScalarString(text)
