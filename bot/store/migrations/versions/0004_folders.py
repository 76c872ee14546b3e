"""The gates of a pull request's folders."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("folders", sa.JSON()))
