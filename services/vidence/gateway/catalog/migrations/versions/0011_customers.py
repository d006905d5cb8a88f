"""Ids for each customer, and less of what a removed video leaves behind."""

import sqlalchemy as sa
from alembic import op

from vidence.common.settings import load_settings

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("videos", sa.Column("uploader", sa.Text))
    op.create_table("customer_tags", sa.Column("name", sa.Text, primary_key=True))
    op.create_index("ix_receipts_video_key", "receipts", ["video_key"])
    op.execute("UPDATE receipts SET content_hash = '' WHERE video_key NOT IN (SELECT key FROM videos)")

    changes = sa.table("changes", sa.column("cursor"), sa.column("last_tags", sa.JSON))
    connection, needed = op.get_bind(), load_settings().customer_tags
    for cursor, tags in connection.execute(changes.select().where(changes.c.last_tags.is_not(None))).all():
        if (kept := {name: tags[name] for name in tags.keys() & needed}) != tags:
            connection.execute(changes.update().where(changes.c.cursor == cursor).values(last_tags=kept))
