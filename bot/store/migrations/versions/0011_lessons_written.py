"""When a repository's lessons were last written."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("repositories", sa.Column("lessons_written_at", sa.DateTime()))
