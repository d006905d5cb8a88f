"""Moves to another model, vocabulary or quality, and what a backup needs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("library", sa.Column("vocabulary", sa.Text(), nullable=False, server_default=""))
    op.add_column("library", sa.Column("folders", sa.JSON(none_as_null=True)))
    op.add_column("library", sa.Column("keep_blobs_until", sa.Double(), nullable=False, server_default="0"))
    op.drop_index("ix_files_video_key", "files")
    op.create_index("ix_files_video_key", "files", ["video_key", "path"])
    op.create_table(
        "moves",
        sa.Column("library_id", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("model", "vocabulary")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("image_size", "quality")),
        sa.Column("folders", sa.JSON(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("force", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "staged",
        sa.Column(
            "video_key", sa.Integer(), sa.ForeignKey("videos.key", ondelete="CASCADE"), primary_key=True
        ),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("done", "failed")),
        *(sa.Column(name, sa.Text()) for name in ("error", "warning", "job_id", "bus_epoch")),
        *(sa.Column(name, sa.Integer()) for name in ("quality", "microshots", "width", "height")),
        *(sa.Column(name, sa.Double()) for name in ("duration_seconds", "dispatched_at")),
        sa.Column("record", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_staged_queue", "staged", ["failed", "job_id", "done"])
    op.create_index("ix_staged_done", "staged", ["done", "failed"])
