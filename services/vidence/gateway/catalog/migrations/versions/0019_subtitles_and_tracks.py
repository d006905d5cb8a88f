"""The subtitle files that each video file had beside it, and which track a change gave its video."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("files", sa.Column("subtitles", sa.Text))
    op.add_column("changes", sa.Column("track", sa.Text))
