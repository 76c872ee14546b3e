"""What people said of a finding in words, and whether its thread is resolved."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

DOCUMENT = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("opinions", sa.Column("statements", DOCUMENT, nullable=False, server_default="[]"))
    op.add_column("threads", sa.Column("thread_node_id", sa.Text()))
    op.add_column("threads", sa.Column("resolver", DOCUMENT))
    op.add_column("threads", sa.Column("unresolved_at", sa.DateTime()))
