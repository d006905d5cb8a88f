"""A job for each track that a video is to gain."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "track_jobs",
        sa.Column("video_key", sa.Integer, sa.ForeignKey("videos.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("track", sa.Text, primary_key=True),
        sa.Column("failed", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("job_id", sa.Text),
        sa.Column("bus_epoch", sa.Text),
        sa.Column("dispatched_at", sa.Double),
        sa.Index("ix_track_jobs_queue", "failed", "job_id"),
    )
