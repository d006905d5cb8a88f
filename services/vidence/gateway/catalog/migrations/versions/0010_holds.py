"""A hold on the blobs for each backup, in place of one for all."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.drop_column("library", "keep_blobs_until")
    op.create_table(
        "holds",
        sa.Column("hold_id", sa.Text, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
    )
