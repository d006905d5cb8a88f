"""What an event rules out, and whether the library's owner has heard that there is a better model."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("events", sa.Column("without", sa.JSON, nullable=False, server_default="[]"))
    op.add_column(
        "library", sa.Column("model_advised", sa.Boolean, nullable=False, server_default=sa.false())
    )
