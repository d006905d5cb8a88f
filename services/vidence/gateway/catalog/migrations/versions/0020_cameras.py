"""Cameras and their recordings, retention, webhooks, and which matches are alerts."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("library", sa.Column("upload_retention", sa.LargeBinary))
    op.add_column("videos", sa.Column("stored_at", sa.Double))
    op.add_column("videos", sa.Column("has_alert", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("changes", sa.Column("expired_at", sa.Double))
    op.create_index("ix_changes_expired_at", "changes", ["expired_at"])
    op.add_column("events", sa.Column("alerting", sa.LargeBinary))
    op.add_column("events", sa.Column("created_at", sa.Double, nullable=False, server_default="0"))
    op.add_column("matches", sa.Column("is_alert", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("matches", sa.Column("answer", sa.JSON))
    op.create_index("ix_matches_match_id", "matches", ["match_id"])
    op.execute("UPDATE matches SET is_alert = probability >= 0.5")
    op.execute(
        "UPDATE videos SET has_alert = true WHERE key IN (SELECT video_key FROM matches WHERE is_alert)"
    )
    # When earlier uploads came is not known, so their age counts from the upgrade.
    op.execute(f"UPDATE videos SET stored_at = {time.time()} WHERE upload IS NOT NULL")
    op.execute("INSERT INTO readers VALUES ('changes.forgotten', 0)")
    op.create_table(
        "cameras",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("url", sa.Text),
        sa.Column("trust_any_certificate", sa.Boolean, nullable=False),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("retention", sa.LargeBinary, nullable=False),
        sa.Column("holder", sa.Text),
    )
    op.create_table(
        "recorders",
        sa.Column("holder", sa.Text, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
        sa.Column("request", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "recordings",
        sa.Column("video_key", sa.Integer, sa.ForeignKey("videos.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("camera_key", sa.Integer, sa.ForeignKey("cameras.key"), nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("holder", sa.Text, index=True),
        sa.Column("indexed_seconds", sa.Double, nullable=False),
        sa.Column("is_repeat", sa.Boolean, nullable=False),
        sa.Index("ix_recordings_camera_key", "camera_key", "started_at"),
    )
    op.create_table(
        "webhooks",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("topic", sa.Integer, nullable=False),
        sa.Column("event_keys", sa.JSON, nullable=False),
        sa.Column("cursor", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("problem", sa.Text, nullable=False),
        sa.Column("delivered_at", sa.Double),
        sa.Column("due_at", sa.Double),
        sa.Column("sending_until", sa.Double, nullable=False),
    )
