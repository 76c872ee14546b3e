"""The repositories that someone may see. Every query for the dashboard takes them, so that none can forget to."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select, true

from bot.store.tables import repositories


@dataclass(frozen=True)
class Scope:
    github_ids: frozenset[int] | None
    """None for every team, also those that are no repository on GitHub."""

    def covers(self, repository_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """The condition that a column names one of these repositories."""
        if self.github_ids is None:
            return true()
        granted = repositories.alias()
        # Written into the statement, since a driver takes only so many parameters.
        ids = bindparam(None, sorted(self.github_ids), granted.c.github_id.type, expanding=True, literal_execute=True)
        return repository_id.in_(select(granted.c.id).where(granted.c.github_id.in_(ids)))


EVERYTHING = Scope(None)
