"""Who has sent each example file that awaits erasing, and its size."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("garbage", sa.Column("holder", sa.Text))
    op.add_column("garbage", sa.Column("size_bytes", sa.BigInteger))
    op.create_index("ix_garbage_holder", "garbage", ["holder"])
