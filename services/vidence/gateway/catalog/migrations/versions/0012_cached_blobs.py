"""The blobs that are made on demand, so that their size can be capped."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "cached",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("start_bytes", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("key", sa.Text, nullable=False, index=True),
        sa.Column("folder", sa.Text, nullable=False, index=True),
    )
