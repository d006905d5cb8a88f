"""Ids for each customer, and less of what a removed video leaves behind."""

import json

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

    # What the operator uploads with a customer's tag now has its idempotency key among that customer's.
    columns = ("idempotency_key", "video_key", "video_id", "content_hash", "cursor")
    receipts = sa.table("receipts", *map(sa.column, columns))
    owners = _customers(connection, needed)
    stored = {row.idempotency_key: row for row in connection.execute(receipts.select())} if owners else {}
    for receipt in stored.values():
        customer, key = json.loads(receipt.idempotency_key)
        if not customer and (owner := owners.get(receipt.video_key)):
            moved = json.dumps([dict(sorted(owner.items())), key])
            if moved not in stored:
                connection.execute(receipts.insert(), receipt._asdict() | {"idempotency_key": moved})


def _customers(connection: sa.Connection, names: set[str]) -> dict[int, dict[str, str]]:
    """By the key of a video, present or removed."""
    changes = sa.table("changes", sa.column("video_key"), sa.column("last_tags", sa.JSON))
    removals = connection.execute(changes.select().where(changes.c.last_tags.is_not(None)))
    found = {row.video_key: row.last_tags for row in removals}
    tags = sa.table("tags", *map(sa.column, ("video_key", "name", "value")))
    for key, name, value in connection.execute(tags.select().where(tags.c.name.in_(names))):
        found.setdefault(key, {})[name] = value
    return found
