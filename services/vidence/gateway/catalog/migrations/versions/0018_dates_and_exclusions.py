"""Where each video's date came from, and what scans are to leave out."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_CONTAINER = 3


def upgrade() -> None:
    op.add_column("videos", sa.Column("date_source", sa.Integer, nullable=False, server_default="0"))
    op.add_column("videos", sa.Column("day_only", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("videos", sa.Column("dates", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("videos", sa.Column("dates_unread", sa.Boolean, nullable=False, server_default=sa.false()))
    videos = sa.table("videos", *map(sa.column, ("recorded_at", "date_source", "dates_unread")))
    source = sa.case((videos.c.recorded_at.is_(None), 0), else_=_CONTAINER)
    op.execute(videos.update().values(dates_unread=sa.true(), date_source=source))
    op.create_index("ix_videos_dates_unread", "videos", ["dates_unread"])
    op.create_table(
        "exclusions",
        sa.Column("exclusion_id", sa.Text, primary_key=True),
        sa.Column("folder", sa.LargeBinary, nullable=False),
        sa.Column("pattern", sa.Text, nullable=False),
    )
    op.create_table(
        "removed_files",
        sa.Column("file_mark", sa.Text, primary_key=True),
        sa.Column("content_mark", sa.Text, nullable=False, index=True),
    )
