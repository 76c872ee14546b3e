"""Lessons, what they have silenced, and the votes that they have yet to take in."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create(
        "lessons",
        sa.Column("lesson_id", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        key=["lesson_id"],
    )
    _create(
        "lesson_backlog",
        sa.Column("votes", sa.BigInteger(), nullable=False),
        sa.Column("first_vote_at", sa.DateTime(), nullable=False),
        sa.Column("last_vote_at", sa.DateTime(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("retry_at", sa.DateTime(), nullable=True),
        key=[],
    )
    _create(
        "silenced",
        sa.Column("lesson_id", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("finding_id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=True),
        sa.Column("silenced_at", sa.DateTime(), nullable=False),
        key=["lesson_id", "origin", "finding_id"],
    )
    op.execute(
        "INSERT INTO lesson_backlog (repository_id, votes, first_vote_at, last_vote_at, attempts) "
        "SELECT repository_id, count(*), min(rated_at), max(rated_at), 0 FROM cases "
        "WHERE rated_at IS NOT NULL GROUP BY repository_id"
    )


def _create(table: str, *columns: sa.schema.SchemaItem, key: list[str]) -> None:
    op.create_table(
        table,
        sa.Column("repository_id", KEY, nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["repository_id"], ["repositories.id"], name=f"fk_{table}_repository_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("repository_id", *key, name=f"pk_{table}"),
    )
