"""The version of the library's codebooks."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("library", sa.Column("codebooks", sa.Text, nullable=False, server_default=""))
