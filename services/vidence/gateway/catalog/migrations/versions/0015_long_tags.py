"""A row of PostgreSQL's B-tree holds 2,704 bytes, which a tag within the limits can pass."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.drop_index("ix_tags_name_value")
        op.create_index("ix_tags_value", "tags", ["value"], postgresql_using="spgist")
