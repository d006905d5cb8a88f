"""Standing events: their probes, and the log of their matches."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("events", sa.Column("since_cursor", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("ix_changes_video_key", "changes", ["video_key"])
    op.create_table(
        "probes",
        sa.Column("event_key", sa.Integer, sa.ForeignKey("events.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "matches",
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("match_id", sa.Text, nullable=False),
        sa.Column(
            "event_key",
            sa.Integer,
            sa.ForeignKey("events.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "video_key",
            sa.Integer,
            sa.ForeignKey("videos.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("moment", sa.JSON, nullable=False),
        sa.Column("matched_at", sa.Double, nullable=False, index=True),
    )
    op.execute("INSERT INTO readers (name, cursor) SELECT 'matches.scored', cursor FROM library")
    for name in ("last", "expired", "published"):
        op.execute(f"INSERT INTO readers (name, cursor) VALUES ('matches.{name}', 0)")
