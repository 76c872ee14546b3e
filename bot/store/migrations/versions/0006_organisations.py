"""Owners' policies. A repository's last good config now holds only what its file sets, so that theirs can fill it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

DEFAULTS = {
    "fail_on": None,
    "strict": False,
    "effort": "standard",
    "ignore": [],
    "drafts": False,
    "skip_authors": ["dependabot[bot]", "renovate[bot]"],
    "comment_on": "minor",
    "max_comments": 15,
    "structure": {"complexity": 7, "lines": 300, "imports": 15},
    "ci": {"covers": None, "wait_seconds": 0},
    "knowledge": False,
    "learning": True,
    "overrides": [],
}
repositories = sa.table("repositories", sa.column("id"), sa.column("last_good_config", sa.JSON()))


def upgrade() -> None:
    op.create_table(
        "organisations",
        sa.Column("installation_id", sa.BigInteger(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("github_id", sa.BigInteger(), nullable=True),
        sa.Column("policy", sa.JSON(), nullable=True),
        sa.Column("unread", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("installation_id", "owner", name="pk_organisations"),
    )
    connection = op.get_bind()
    for key, config in connection.execute(sa.select(repositories)).all():
        if config:
            written = {name: value for name, value in config.items() if (name, value) not in DEFAULTS.items()}
            connection.execute(repositories.update().where(repositories.c.id == key).values(last_good_config=written))
