"""Answers every query with one search of the repository, reading few files and parsing fewer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from bot.changes.change import Change
from bot.changes.content import is_binary
from bot.changes.snapshot import Snapshot, decode, read_each, within_budget
from bot.structure.generated import OriginDetector
from bot.structure.languages import language_of
from bot.structure.names import NameResolver, is_distinctive, modules_in
from bot.structure.related.candidates import MIN_SCORE, ExcerptCandidate, RelatedBatch
from bot.structure.related.queries import CodeQuery, DefinitionQuery
from bot.structure.source import SourceFile

_MAX_QUERIES_PER_BATCH = 300
_WORDS = 200
_WORDS_PER_BATCH = 50
_MAX_WORDS = 1_000
_SHORTLIST = 30
_TOO_COMMON = 300
_MAX_BYTES_READ = 12_000_000
_BYTES_PARSED = 1_000_000
_BYTES_PARSED_PER_BATCH = 250_000

_QueriesByFile = Mapping[str, Mapping[CodeQuery, float]]
"""For each file, the questions to put to it and what each answer may be worth."""


def run_queries(change: Change, questions: Sequence[CodeQuery]) -> dict[CodeQuery, list[ExcerptCandidate]]:
    head, origins = change.head, OriginDetector(change.base)
    questions = _worth_asking(head, questions)
    batches = len({question.batch for question in questions})
    words = list(dict.fromkeys(question.name for question in questions if not question.is_file_local))
    words = words[: min(_MAX_WORDS, _WORDS + _WORDS_PER_BATCH * (batches - 1))]
    mentions = head.files_mentioning(words) if words else {}
    likely = _sift(head, origins, _shortlist(questions, mentions, origins))
    leads: defaultdict[CodeQuery, list[ExcerptCandidate]] = defaultdict(list)
    for source in _parse(change, likely, _BYTES_PARSED + _BYTES_PARSED_PER_BATCH * (batches - 1)):
        their_resolver = NameResolver(source)
        for question in likely[source.path]:
            leads[question] += question.leads(
                source, their_resolver, len(mentions.get(question.name, ())) or _TOO_COMMON
            )
    return {question: question.best(leads[question]) for question in questions}


def _worth_asking(head: Snapshot, questions: Sequence[CodeQuery]) -> list[CodeQuery]:
    """The weightiest first."""
    modules = modules_in(head.entries if questions else ())
    kept = []
    asked: Counter[RelatedBatch] = Counter()
    for it in sorted(questions, key=lambda it: -it.weight * (1 if is_distinctive(it.name) else 0.8)):
        foreign = isinstance(it, DefinitionQuery) and not it.resolver.may_be_in_repository(it.reference, modules)
        if not foreign and it.weight >= MIN_SCORE and asked[it.batch] < _MAX_QUERIES_PER_BATCH:
            asked[it.batch] += 1
            kept.append(it)
    return kept


def _shortlist(
    questions: Sequence[CodeQuery], mentions: Mapping[str, set[str]], origins: OriginDetector
) -> _QueriesByFile:
    """By paths alone."""

    @cache
    def usable(word: str, family: str) -> list[str]:
        return [path for path in sorted(mentions.get(word, ())) if is_usable(path, family)]

    @cache
    def is_usable(path: str, family: str) -> bool:
        return language_of(path).family == family and not origins.by_path(path)

    asked: defaultdict[str, dict[CodeQuery, float]] = defaultdict(dict)
    for question in questions:
        resolver = question.resolver
        paths = [] if question.is_file_local else usable(question.name, resolver.language.family)
        if len(paths) > _TOO_COMMON:
            paths = paths[:_TOO_COMMON] if is_distinctive(question.name) and question.weight >= 8 else []
        for path, nearness in resolver.nearest(filter(question.may_ask, (resolver.path, *paths)), _SHORTLIST).items():
            asked[path][question] = question.weight * nearness
    return asked


def _sift(head: Snapshot, origins: OriginDetector, asked: _QueriesByFile) -> _QueriesByFile:
    """By their text, keeping the best few files for each question."""
    odds: defaultdict[CodeQuery, dict[str, float]] = defaultdict(dict)
    paths = sorted((path for path in asked if path in head.entries), key=lambda path: -max(asked[path].values()))
    own = {question.resolver.path for questions in asked.values() for question in questions}
    paths = [path for path in paths if path in own] + list(
        within_budget(head, (p for p in paths if p not in own), _MAX_BYTES_READ)
    )
    for path, content in read_each(head, paths):
        if content and not is_binary(content) and (path in own or not origins.by_content(path, content)):
            text = decode(content)
            for question in asked[path]:
                if chance := question.odds(path, text):
                    odds[question][path] = chance
    likely: defaultdict[str, dict[CodeQuery, float]] = defaultdict(dict)
    for question, chances in odds.items():
        ranked = sorted(chances, key=lambda path: (-chances[path], head.entries[path].size))
        for rank, path in enumerate(ranked[: question.max_files]):
            likely[path][question] = question.weight * chances[path] * question.fading**rank
    return likely


def _parse(change: Change, likely: _QueriesByFile, allowance: int) -> Iterator[SourceFile]:
    """Changed files were parsed already. Others go by the worth of their answers, against their size."""
    head = change.head

    def worth(path: str) -> float:
        return float(sum(it**2 for it in likely[path].values()) / (head.entries[path].size + 20_000) ** 0.5)

    changed = [path for path in likely if path in change.by_path]
    others = sorted((path for path in likely if path not in change.by_path), key=worth, reverse=True)
    for path, content in read_each(head, [*changed, *within_budget(head, others, allowance)]):
        yield SourceFile(path, content or b"")
