"""Exemplars that a team could adopt, drafted from what it keeps voting down."""

from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from bot.domain.finding import Category
from bot.learning.clusters import Cluster
from bot.policy.drafting import draft_false_positive
from bot.policy.exemplar_file import builtin_exemplars
from bot.policy.exemplars import to_yaml
from bot.structure.secrets import mask


class Suggestion(BaseModel, frozen=True):
    voted_down: int
    yaml: str
    """An entry to paste under `exemplars:`."""


def suggestions(clusters: Sequence[Cluster], own_ids: Iterable[str]) -> Iterator[Suggestion]:
    """An exemplar needs code and one of our categories. One that has been pasted is not suggested again."""
    pasted = {name.casefold() for name in own_ids}
    taken = {exemplar.id for exemplar in builtin_exemplars()}
    for cluster in clusters:
        case = cluster.representative
        if case.rule_id not in list(Category) or not (case.code_snippet.strip() and case.message.strip()):
            continue
        code, title = mask(case.code_snippet).expandtabs(4), mask(case.message)
        reason = mask(cluster.reasons[0]) if cluster.reasons else ""
        draft = draft_false_positive(Category(case.rule_id), title, case.file, code, reason)
        names = (draft.id, *(f"{draft.id}-{number}" for number in range(2, len(taken) + 3)))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        if name not in pasted:
            yield Suggestion(voted_down=cluster.count, yaml=to_yaml(draft.model_copy(update={"id": name})))
