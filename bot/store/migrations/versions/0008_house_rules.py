"""Maintainers' inline comments, and the house rules that are proposed from them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0008"
down_revision = "0007"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create(
        "maintainer_comments",
        sa.Column("id", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("document", sa.JSON(), nullable=True),
        sa.Column("written_at", sa.DateTime(), nullable=False),
        key=["id"],
    )
    _create(
        "house_rules",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        key=["id"],
    )
    _create(
        "comment_backlog",
        sa.Column("votes", sa.BigInteger(), nullable=False),
        sa.Column("first_vote_at", sa.DateTime(), nullable=False),
        sa.Column("last_vote_at", sa.DateTime(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("retry_at", sa.DateTime(), nullable=True),
        key=[],
    )


def _create(name: str, *columns: SchemaItem, key: list[str]) -> None:
    op.create_table(
        name,
        sa.Column("repository_id", KEY, nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["repository_id"], ["repositories.id"], name=f"fk_{name}_repository_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("repository_id", *key, name=f"pk_{name}"),
    )
