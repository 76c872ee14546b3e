"""What halted a review until the model answers again."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

HALTED = sa.text("account_problem IS NOT NULL")


def upgrade() -> None:
    op.add_column("rounds", sa.Column("account_problem", sa.Text()))
    op.create_index("ix_rounds_halted", "rounds", ["pull_id"], sqlite_where=HALTED, postgresql_where=HALTED)
