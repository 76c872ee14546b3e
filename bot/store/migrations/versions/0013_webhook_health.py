"""Whether webhooks arrive, and which keys each worker uses."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "webhook_health",
        sa.Column("arrived", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("status_code", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("arrived", name="pk_webhook_health"),
    )
    op.add_column("workers", sa.Column("fingerprints", sa.JSON(none_as_null=True)))
