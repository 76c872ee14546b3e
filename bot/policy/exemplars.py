"""Exemplars: worked examples of what a review should, or should not, report.

They come from `review-exemplars.yaml` and the built-in file, or are drafted from a finding for a maintainer to paste.
"""

import io
import re
import textwrap
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from bot.assets import asset
from bot.domain.finding import Category, Finding, Principle, Severity, Side
from bot.domain.gitignore import matches
from bot.domain.text import words
from bot.policy.entries import EntryFile, PolicyEntry
from bot.policy.locations import EXEMPLARS_PATH
from bot.policy.values import Patterns, one_of

_LEADING_SEVERITY = re.compile(
    rf"\W*(?:severity\W+)?({'|'.join(Severity)})[*_`]*\s*(?:[:.,;(\u2013\u2014]|- |$)", re.IGNORECASE
)

WORDS_IN_ID = 6
MAX_DRAFT_LINES = 15


class ExemplarType(StrEnum):
    TRUE_POSITIVE = "true-positive"
    FALSE_POSITIVE = "false-positive"
    BORDERLINE = "borderline"


class Exemplar(PolicyEntry):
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

    @property
    def is_house_rule(self) -> bool:
        """Whether it is a repository's own true positive."""
        return self.type is ExemplarType.TRUE_POSITIVE and not self.builtin

    def stated_severity(self, claimed: Severity) -> Severity | None:
        """Returns the severity that the verdict begins with (`Major: …`), or `claimed` if the verdict names it."""
        if leading := _LEADING_SEVERITY.match(self.verdict):
            return Severity(leading[1].lower())
        return claimed if re.search(rf"\b{claimed}\b", self.verdict, re.IGNORECASE) else None


EXEMPLAR_FILE = EntryFile(Exemplar, top_key="exemplars", noun="exemplar", lists=("paths",), verbatim=("diff",))


@cache
def builtin_exemplars() -> tuple[Exemplar, ...]:
    return EXEMPLAR_FILE.builtin(asset(f"exemplars/{EXEMPLARS_PATH}"))


def exemplar_named(name: str | None, exemplars: Iterable[Exemplar]) -> Exemplar | None:
    """Finds the exemplar that a model means by `name`, which may differ from its id in case and spacing."""
    wanted = (name or "").casefold().split()
    return next((each for each in exemplars if each.id.casefold().split() == wanted), None)


def draft_exemplar(finding: Finding, is_real: bool, reason: str) -> Exemplar:
    draft = draft_false_positive(finding.category, finding.title, finding.file, finding.quote, reason, finding.side)
    if not is_real:
        return draft
    claim = f"{finding.severity.capitalize()}: {finding.title.rstrip('.')}."
    verdict = " ".join(f"{claim} {reason or finding.evidence.failure_scenario}".split())
    return draft.model_copy(
        update={"type": ExemplarType.TRUE_POSITIVE, "verdict": verdict, "principle": Principle.EVIDENCE_FIRST}
    )


def draft_false_positive(
    category: Category, title: str, file: str, code: str, reason: str, side: Side = Side.HEAD
) -> Exemplar:
    """Drafts an exemplar that says not to report such code. `file` is empty where it is not known."""
    marker = "-" if side is Side.BASE else "+"
    lines = [marker + line.rstrip() for line in textwrap.dedent(code).split("\n")[:MAX_DRAFT_LINES]]
    verdict = f'Do not report "{title.rstrip(".")}" for code like this. {reason[:1].upper()}{reason[1:]}'
    return Exemplar(
        id=exemplar_id(title) or category,
        type=ExemplarType.FALSE_POSITIVE,
        category=category,
        diff="\n".join([*([f"# {file}"] if file else []), *lines, ""]),
        verdict=" ".join(verdict.split()),
        principle=Principle.CONTEXT_AWARENESS,
    )


def exemplar_id(title: str) -> str:
    return "-".join(words(title)[:WORDS_IN_ID])


def to_yaml(exemplar: Exemplar) -> str:
    """Writes the exemplar as an entry to paste under `exemplars:`."""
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
