"""Stores maintainers' inline comments, and the house rules that were proposed from them."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import delete, select, update

from bot.domain.redaction import redact
from bot.learning.proposals import MaintainerComment, Proposal, Rule, RuleState, open_proposals
from bot.policy.exemplars import Exemplar
from bot.store import lessons
from bot.store.database import Tx, dialect_insert, now
from bot.store.repositories import lock
from bot.store.tables import house_rules, maintainer_comments

MAX_COMMENTS = 500
MAX_COMMITTED = 100
MAX_VERDICT_CHARACTERS = 400


async def is_recorded(tx: Tx, repository_id: int, comment_id: int) -> bool:
    c = maintainer_comments.c
    return bool(await tx.scalar(select(c.id).where(c.repository_id == repository_id, c.id == comment_id)))


async def record_comment(tx: Tx, repository_id: int, comment: MaintainerComment, written_at: datetime) -> None:
    """Stores a comment's latest version, in whatever order the versions arrive. A deleted one stays deleted."""
    c = maintainer_comments.c
    values = {"document": comment.model_dump(mode="json"), "written_at": written_at}
    adding = dialect_insert(tx, maintainer_comments).values(repository_id=repository_id, id=comment.id, **values)
    newer = c.document.is_not(None) & (c.written_at <= written_at)
    await tx.execute(adding.on_conflict_do_update(index_elements=["repository_id", "id"], set_=values, where=newer))
    await lessons.add_to_backlog(tx, repository_id, 1, lessons.RULE_BACKLOG)
    await _trim(tx, repository_id)


async def delete_comment(tx: Tx, repository_id: int, comment_id: int) -> None:
    """Deletes all of a comment but its id, so that a late delivery of its text is ignored."""
    values = {"document": None, "written_at": now()}
    adding = dialect_insert(tx, maintainer_comments).values(repository_id=repository_id, id=comment_id, **values)
    await tx.execute(adding.on_conflict_do_update(index_elements=["repository_id", "id"], set_=values))
    await _trim(tx, repository_id)


async def comments(tx: Tx, repository_id: int) -> list[MaintainerComment]:
    """Returns the repository's stored comments, newest first."""
    c = maintainer_comments.c
    query = select(c.document).where(c.repository_id == repository_id, c.document.is_not(None)).order_by(c.id.desc())
    return [each for each in map(MaintainerComment.model_validate, await tx.scalars(query)) if each.body]


async def rules(tx: Tx, repository_id: int) -> list[Rule]:
    c = house_rules.c
    rows = await tx.execute(select(house_rules).where(c.repository_id == repository_id).order_by(c.id))
    return [Rule(id=row.id, state=row.state, **row.document) for row in rows]


async def of_team(tx: Tx, repository_id: int) -> list[Proposal]:
    known = await rules(tx, repository_id)
    proposed = any(rule.state is RuleState.PROPOSED for rule in known)
    return open_proposals(known, await comments(tx, repository_id)) if proposed else []


async def save(tx: Tx, repository_id: int, written: Sequence[Rule]) -> None:
    """Stores what the model made of the comments. What was declined or committed meanwhile stays so."""
    c = house_rules.c
    await tx.execute(delete(house_rules).where(c.repository_id == repository_id, c.state == RuleState.PROPOSED))
    closed = {rule.id: rule for rule in await rules(tx, repository_id)}
    for rule in written:
        old = closed.get(rule.id)
        merged = old.model_copy(update={"comment_ids": old.comment_ids | rule.comment_ids}) if old else rule
        await _put(tx, repository_id, merged)


async def decline(tx: Tx, repository_id: int, rule_id: str) -> bool:
    """Declines a proposed rule. Returns False if no such rule is proposed or declined."""
    await lock(tx, repository_id)
    c = house_rules.c
    ours = c.repository_id == repository_id, c.id == rule_id, c.state != RuleState.COMMITTED
    return (await tx.execute(update(house_rules).where(*ours).values(state=RuleState.DECLINED))).rowcount == 1


async def record_committed(tx: Tx, repository_id: int, exemplars: Iterable[Exemplar]) -> None:
    """Records the default branch's house rules, which closes the proposals that they came from, even if renamed."""
    committed = [each for each in exemplars if each.is_house_rule][:MAX_COMMITTED]
    if not committed:
        return
    await lock(tx, repository_id)
    known = await rules(tx, repository_id)
    for exemplar in committed:
        name, verdict = exemplar.id[:MAX_VERDICT_CHARACTERS], redact(exemplar.verdict)[:MAX_VERDICT_CHARACTERS]
        rule = Rule(id=name, verdict=verdict, category=exemplar.category)
        for old in [each for each in known if each.id == name or each.verdict == verdict] or [rule]:
            new = old.model_copy(update={"state": RuleState.COMMITTED, "verdict": verdict, "paths": exemplar.paths})
            if new != old:
                await _put(tx, repository_id, new)


async def _put(tx: Tx, repository_id: int, rule: Rule) -> None:
    document = rule.model_dump(mode="json", exclude={"id", "state"})
    values = {"state": rule.state, "document": document, "updated_at": now()}
    adding = dialect_insert(tx, house_rules).values(repository_id=repository_id, id=rule.id, **values)
    await tx.execute(adding.on_conflict_do_update(index_elements=["repository_id", "id"], set_=values))


async def _trim(tx: Tx, repository_id: int) -> None:
    c = maintainer_comments.c
    ours = c.repository_id == repository_id
    newest = select(c.id).where(ours).order_by(c.id.desc()).limit(MAX_COMMENTS)
    await tx.execute(delete(maintainer_comments).where(ours, c.id.not_in(newest)))
