"""Which review a call was paid for, and which rounds are tries at one review."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("rounds", sa.Column("resumed_in", sa.BigInteger()))
    op.add_column("spending", sa.Column("round_id", sa.BigInteger()))
    op.execute(
        """
        UPDATE rounds SET resumed_in = (
            SELECT max(later.id) FROM rounds AS later
            WHERE later.pull_id = rounds.pull_id AND later.job_id = rounds.job_id AND later.head = rounds.head
                AND later.id > rounds.id
        ) WHERE skipped IS NULL
        """
    )
    # A pull request's reviews and answers took turns, so a call belongs to the round that was open at the time.
    op.execute(
        """
        UPDATE spending SET round_id = (
            SELECT max(coalesce(rounds.resumed_in, rounds.id)) FROM rounds
            WHERE rounds.pull_id = spending.pull_id AND rounds.created_at <= spending.created_at
                AND (rounds.finished_at IS NULL OR rounds.finished_at >= spending.created_at)
        )
        """
    )
    op.create_index("ix_spending_round_id", "spending", ["round_id"])
