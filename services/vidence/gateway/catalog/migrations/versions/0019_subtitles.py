"""The subtitle files that each video file had beside it, so that a change to them is noticed."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("files", sa.Column("subtitles", sa.Text))
