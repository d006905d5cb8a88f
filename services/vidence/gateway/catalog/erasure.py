"""Erases all that a customer has."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from vidence.common.errors import InvalidInput
from vidence.gateway.catalog import cameras, customers, dependents, edits, events, lookup, schema, uploads
from vidence.v1.library_pb2 import EraseCustomerResponse


def erase_customer(connection: Connection, customer: Mapping[str, str]) -> EraseCustomerResponse:
    """Its blobs become due as garbage. Its events take their matches, labels and rounds with them."""
    if customers.among(connection, customer) != customer:
        known = ", ".join(sorted(customers.tag_names(connection))) or "no tag"
        raise InvalidInput(f"That tag is no customer's. So far, tokens have been confined to: {known}.")
    owner, garbage = events.owner_of(customer), schema.garbage
    own_events = connection.scalars(select(schema.events.c.key).where(schema.events.c.owner == owner)).all()
    for key in own_events:
        events.delete(connection, key)
    files = connection.execute(
        garbage.update().where(garbage.c.holder == owner).values(not_before=0)
    ).rowcount
    keys = lookup.keys_where(connection, lookup.tagged(customer))
    weakened = dependents.weakened_by_removing(connection, keys)
    for key in keys:
        edits.delete_video(connection, key)
    cameras.remove_tagged(connection, customer)
    uploads.forget_receipts(connection, customer)
    return EraseCustomerResponse(
        videos=len(keys), events=len(own_events), example_files=files, weakened_events=weakened
    )
