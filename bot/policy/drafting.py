"""Writing an exemplar from a finding, for a maintainer to paste and polish."""

import textwrap

from bot.domain.finding import Category, Finding, Principle, Side
from bot.domain.words import words
from bot.policy.exemplars import Exemplar, ExemplarType

WORDS_IN_ID = 6
MOST_LINES = 15


def draft_exemplar(finding: Finding, is_real: bool, reason: str) -> Exemplar:
    draft = draft_false_positive(finding.category, finding.title, finding.file, finding.quote, reason, finding.side)
    if not is_real:
        return draft
    claim = f"{finding.severity.capitalize()}: {finding.title.rstrip('.')}."
    verdict = " ".join(f"{claim} {reason or finding.evidence.failure_scenario}".split())
    return draft.model_copy(
        update={"type": ExemplarType.TRUE_POSITIVE, "verdict": verdict, "principle": Principle.EVIDENCE_FIRST}
    )


def exemplar_id(title: str) -> str:
    return "-".join(words(title)[:WORDS_IN_ID])


def draft_false_positive(
    category: Category, title: str, file: str, code: str, reason: str, side: Side = Side.HEAD
) -> Exemplar:
    """`file` is empty where it is not known."""
    marker = "-" if side is Side.BASE else "+"
    lines = [marker + line.rstrip() for line in textwrap.dedent(code).split("\n")[:MOST_LINES]]
    verdict = f'Do not report "{title.rstrip(".")}" for code like this. {reason[:1].upper()}{reason[1:]}'
    return Exemplar(
        id=exemplar_id(title) or category,
        type=ExemplarType.FALSE_POSITIVE,
        category=category,
        diff="\n".join([*([f"# {file}"] if file else []), *lines, ""]),
        verdict=" ".join(verdict.split()),
        principle=Principle.CONTEXT_AWARENESS,
    )
