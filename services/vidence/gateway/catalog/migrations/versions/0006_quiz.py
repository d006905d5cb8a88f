"""The event quiz: imported labels, rounds and their questions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column(
            "event_key", sa.Integer(), sa.ForeignKey("events.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column(
            "video_key",
            sa.Integer(),
            sa.ForeignKey("videos.key", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("relevant", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "rounds",
        sa.Column("round_id", sa.Text(), primary_key=True),
        sa.Column(
            "event_key",
            sa.Integer(),
            sa.ForeignKey("events.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("scored", "finished", "submitted")),
    )
    op.create_table(
        "questions",
        sa.Column(
            "round_id", sa.Text(), sa.ForeignKey("rounds.round_id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column(
            "video_key",
            sa.Integer(),
            sa.ForeignKey("videos.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("microshots", sa.JSON(), nullable=False),
        sa.Column("reveals", sa.JSON(), nullable=False),
        sa.Column("truth", sa.Boolean()),
        sa.Column("answer", sa.Boolean()),
    )
