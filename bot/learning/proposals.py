"""Proposing house rules: the model finds what maintainers keep asking for, and code checks the evidence."""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from bot.domain.finding import Category, Principle, Severity, Side
from bot.domain.gitignore import matches
from bot.domain.redaction import redact
from bot.domain.report import Report
from bot.domain.tasks import InlineComment
from bot.learning.lesson_writing import ask_for_items
from bot.learning.lessons import Sentence
from bot.llm.budget import Meter
from bot.llm.model import Tier
from bot.policy.exemplars import WORDS_IN_ID, Exemplar, ExemplarType, builtin_exemplars, to_yaml
from bot.policy.values import Patterns

MIN_COMMENTS = 3
MIN_PULLS = 2
MAX_SHOWN = 150
MAX_PROPOSALS = 10
MAX_ID_CHARACTERS = 60
MAX_PATHS = 10
NEARBY_LINES = 3


class MaintainerComment(BaseModel, frozen=True):
    """An inline comment on lines where Keeneye was silent. Escape its text wherever it is shown."""

    id: int
    pull: int
    login: str
    path: str
    code: str = Field("", description="The lines of the diff that it stands on.")
    body: str
    url: str = ""


class RuleState(StrEnum):
    PROPOSED = "proposed"
    DECLINED = "declined"
    COMMITTED = "committed"


class Rule(BaseModel, frozen=True):
    """A house rule that was proposed, or that the repository has committed by itself."""

    id: str
    state: RuleState = RuleState.PROPOSED
    verdict: str
    category: Category
    paths: tuple[str, ...] = ()
    comment_ids: frozenset[int] = frozenset()


class Proposal(BaseModel, frozen=True):
    id: str
    verdict: str
    paths: tuple[str, ...]
    yaml: str = Field(description="An entry to paste under `exemplars:`.")
    comments: tuple[MaintainerComment, ...] = Field(description="Those that ask for it, newest first.")


class _CommentGroup(BaseModel, frozen=True):
    id: str
    sentence: Sentence
    severity: Literal["major", "minor"]
    category: Category
    paths: Patterns = Field((), max_length=MAX_PATHS)
    comments: tuple[str, ...]


def was_silent(report: Report, comment: InlineComment) -> bool:
    """Whether the review read the comment's file, and had no finding on its lines or near them."""

    def is_near(first: int, last: int, side: Side) -> bool:
        if comment.line is None:  # it is about the whole file
            return True
        start = comment.start_line or comment.line
        return side is comment.side and first - NEARBY_LINES <= comment.line and start <= last + NEARBY_LINES

    near = (is_near(each.line, each.last_line, each.side) for each in report.findings if each.file == comment.path)
    return comment.path in report.coverage.reviewed and not any(near)


def open_proposals(rules: Iterable[Rule], comments: Sequence[MaintainerComment]) -> list[Proposal]:
    """Returns the proposed rules that the present comments still bear out, the best supported first."""
    proposals = [
        Proposal(
            id=rule.id,
            verdict=rule.verdict,
            paths=rule.paths,
            yaml=to_yaml(_exemplar(rule, evidence)),
            comments=tuple(evidence),
        )
        for rule in rules
        if rule.state is RuleState.PROPOSED
        and _is_enough(evidence := [each for each in comments if each.id in rule.comment_ids])
    ]
    return sorted(proposals, key=lambda each: (-len(each.comments), each.id))[:MAX_PROPOSALS]


async def propose_rules(
    comments: Sequence[MaintainerComment], known: Sequence[Rule], meter: Meter
) -> list[Rule] | None:
    """Returns all of one repository's rules, or None if the model made no decision. `comments` are newest first.

    The comments behind a declined or committed rule are used up. Too few others cost no request.
    """
    closed = [rule for rule in known if rule.state is not RuleState.PROPOSED]
    used = {comment_id for rule in closed for comment_id in rule.comment_ids}
    unused = [each for each in comments if each.id not in used]
    if not _is_enough(unused):
        return list(known)
    shown = {f"C{number}": each for number, each in enumerate(reversed(unused[:MAX_SHOWN]), 1)}
    groups = await ask_for_items(meter, Tier.REVIEW, "propose", _CommentGroup, comments=shown, rules=known)
    return None if groups is None else _checked(groups, shown, known)


def _checked(
    groups: Sequence[_CommentGroup], shown: Mapping[str, MaintainerComment], known: Sequence[Rule]
) -> list[Rule]:
    """Returns the known rules, updated with the model's groups where their evidence holds up.

    A comment counts for one rule. A proposal keeps its id, and ends when the model no longer lists it.
    """
    by_id = {rule.id.casefold(): rule for rule in known}
    shown_ids, taken = {each.id for each in shown.values()}, set[int]()
    rules = {
        rule.id: rule.model_copy(update={"comment_ids": rule.comment_ids - shown_ids})
        if rule.state is RuleState.PROPOSED
        else rule
        for rule in known
    }

    def continued(group: _CommentGroup) -> Rule | None:
        return by_id.get(group.id.casefold()) or by_id.get(_new_id(group))

    for group in sorted(groups, key=lambda group: not _is_closed(continued(group))):
        cited = [each for name, each in shown.items() if name in group.comments and each.id not in taken]
        ids = {each.id for each in cited}
        old = continued(group) or next((rule for rule in known if 2 * len(ids & rule.comment_ids) > len(ids)), None)
        if old and _is_closed(old):
            rules[old.id] = old.model_copy(update={"comment_ids": rules[old.id].comment_ids | ids})
            taken |= ids
        elif new := _drafted(group, cited, old.id if old else _new_id(group)):
            rules[new.id] = new
            taken |= new.comment_ids
    return [rule for rule in rules.values() if _is_closed(rule) or len(rule.comment_ids) >= MIN_COMMENTS]


def _drafted(group: _CommentGroup, cited: Collection[MaintainerComment], rule_id: str) -> Rule | None:
    """Returns the rule if enough comments lie in its paths. A pattern that none lies in is left out."""
    paths = tuple(path for path in group.paths if any(matches([path], each.path) for each in cited))
    evidence = [each for each in cited if not group.paths or matches(paths, each.path)]
    if not _is_enough(evidence):
        return None
    verdict = f"{Severity(group.severity).capitalize()}: {redact(group.sentence)}"
    ids = frozenset(each.id for each in evidence)
    return Rule(id=rule_id, verdict=verdict, category=group.category, paths=paths, comment_ids=ids)


def _new_id(group: _CommentGroup) -> str:
    """Makes a rule's id, which is never that of a built-in exemplar, since the rule would replace that."""
    parts = re.findall(r"[a-z0-9]+", redact(group.id).lower()) or re.findall(
        r"[a-z0-9]+", redact(group.sentence).lower()
    )
    name = "-".join(parts[:WORDS_IN_ID])[:MAX_ID_CHARACTERS] or f"rule-{zlib.crc32(group.sentence.encode()):x}"
    return f"our-{name}" if any(each.id == name for each in builtin_exemplars()) else name


def _is_closed(rule: Rule | None) -> bool:
    return rule is not None and rule.state is not RuleState.PROPOSED


def _is_enough(comments: Collection[MaintainerComment]) -> bool:
    return len(comments) >= MIN_COMMENTS and len({each.pull for each in comments}) >= MIN_PULLS


def _exemplar(rule: Rule, evidence: Sequence[MaintainerComment]) -> Exemplar:
    """Writes a rule as an exemplar. Its diff is real code that a maintainer objected to, never the model's."""
    example = next((each for each in evidence if each.code), evidence[0])
    return Exemplar(
        id=rule.id,
        type=ExemplarType.TRUE_POSITIVE,
        category=rule.category,
        diff=f"# {example.path}\n{example.code}".rstrip() + "\n",
        verdict=rule.verdict,
        principle=Principle.CONTEXT_AWARENESS,
        paths=rule.paths,
    )
