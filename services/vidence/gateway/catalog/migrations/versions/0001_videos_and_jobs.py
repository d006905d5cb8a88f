"""The first schema, and the library's own row."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("cursor", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("video_key", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("last_tags", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("cursor"),
    )
    op.create_table(
        "garbage",
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=True),
        sa.Column("cache_keys", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("folder"),
    )
    op.create_table(
        "library",
        sa.Column("library_id", sa.Text(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("image_size", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("library_id"),
    )
    op.create_table(
        "receipts",
        sa.Column("idempotency_key", sa.Text(), nullable=False),
        sa.Column("video_key", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Text(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("idempotency_key"),
    )
    op.create_table(
        "videos",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("upload", sa.Text(), nullable=True),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("warning", sa.Text(), nullable=False),
        sa.Column("record", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("quality", sa.Integer(), nullable=False),
        sa.Column("microshots", sa.Integer(), nullable=False),
        sa.Column("duration_seconds", sa.Double(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("recorded_at", sa.Double(), nullable=True),
        sa.Column("superseded_by", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("video_id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_videos_content_hash"), "videos", ["content_hash"], unique=False)
    op.create_index(op.f("ix_videos_name"), "videos", ["name"], unique=False)
    op.create_index(op.f("ix_videos_state"), "videos", ["state"], unique=False)
    op.create_index(op.f("ix_videos_superseded_by"), "videos", ["superseded_by"], unique=False)
    op.create_table(
        "files",
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("video_key", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("modified_ns", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["video_key"], ["videos.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("path"),
    )
    op.create_index(op.f("ix_files_name"), "files", ["name"], unique=False)
    op.create_index("ix_files_video_key", "files", ["video_key"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("video_key", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("upload", sa.Text(), nullable=True),
        sa.Column("quality", sa.Integer(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("bus_epoch", sa.Text(), nullable=True),
        sa.Column("dispatched_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["video_key"], ["videos.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("video_key"),
    )
    op.create_index(op.f("ix_jobs_content_hash"), "jobs", ["content_hash"], unique=False)
    op.create_index("ix_jobs_queue", "jobs", ["failed", "job_id", "queued_at"], unique=False)
    op.create_table(
        "tags",
        sa.Column("video_key", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["video_key"], ["videos.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("video_key", "name"),
    )
    op.create_index("ix_tags_name_value", "tags", ["name", "value", "video_key"], unique=False)
    first_row = sa.text("INSERT INTO library (library_id, cursor, model, image_size) VALUES (:id, 0, '', 0)")
    op.execute(first_row.bindparams(id=uuid.uuid4().hex))
