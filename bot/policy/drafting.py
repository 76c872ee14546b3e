"""Writing an exemplar from a finding, for a maintainer to paste and polish."""

import textwrap

from bot.domain.finding import Finding, Principle, Side
from bot.domain.words import words
from bot.policy.exemplars import Exemplar, ExemplarType

WORDS_IN_ID = 6
MOST_LINES = 15


def draft_exemplar(finding: Finding, is_real: bool, reason: str) -> Exemplar:
    marker = "-" if finding.side is Side.BASE else "+"
    lines = [marker + line.rstrip() for line in textwrap.dedent(finding.quote).split("\n")[:MOST_LINES]]
    claim = finding.title.rstrip(".")
    if is_real:
        verdict = f"{finding.severity.capitalize()}: {claim}. {reason or finding.evidence.failure_scenario}"
    else:
        verdict = f'Do not report "{claim}" for code like this. {reason[:1].upper()}{reason[1:]}'
    return Exemplar(
        id="-".join(words(finding.title)[:WORDS_IN_ID]) or finding.category,
        type=ExemplarType.TRUE_POSITIVE if is_real else ExemplarType.FALSE_POSITIVE,
        category=finding.category,
        diff="\n".join([f"# {finding.file}", *lines, ""]),
        verdict=" ".join(verdict.split()),
        principle=Principle.EVIDENCE_FIRST if is_real else Principle.CONTEXT_AWARENESS,
    )
