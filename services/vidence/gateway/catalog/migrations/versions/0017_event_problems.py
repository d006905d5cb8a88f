"""Why an event cannot run, and which videos it has missed meanwhile."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("events", sa.Column("problem", sa.Text, nullable=False, server_default=""))
    op.add_column("events", sa.Column("behind_cursor", sa.BigInteger))
