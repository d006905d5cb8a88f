"""Indexes for the filters on duration and date."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for column in ("duration_seconds", "recorded_at"):
        op.create_index(f"ix_videos_{column}", "videos", [column])
