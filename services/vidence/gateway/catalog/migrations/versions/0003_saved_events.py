"""Saved events and their judgments."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Index("ix_events_owner_name", "owner", "name", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "judgments",
        sa.Column("event_key", sa.Integer, sa.ForeignKey("events.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("relevant", sa.Boolean, nullable=False),
        sa.Column("start_seconds", sa.Double),
        sa.Column("end_seconds", sa.Double),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("video_key", sa.Integer, sa.ForeignKey("videos.key", ondelete="CASCADE"), index=True),
        sa.Column("generation", sa.Integer),
        sa.Column("file_id", sa.Text),
        sa.Column("folder", sa.Text, nullable=False, index=True),
    )
