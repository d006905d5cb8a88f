"""Publishes likely matches on NATS for other programs, at least once each and in order."""

from google.protobuf import json_format

from vidence.common.query.likely import LIKELY
from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes, matches, schema
from vidence.gateway.context import Library

_POLL_SECONDS = 0.5


def start_publishing(library: Library) -> None:
    """Gateways may repeat each other, and NATS drops the repeats by their ids."""
    runtime, catalog = library.runtime, library.catalog

    def publish() -> None:
        with catalog.reading() as connection:
            cursor = changes.reader_cursor(connection, matches.PUBLISHED)
            page, end = matches.after(connection, cursor, schema.matches.c.probability >= LIKELY)
        if end == cursor:
            runtime.stopping.wait(_POLL_SECONDS)
            return
        for match in page:
            as_json = json_format.MessageToJson(match, preserving_proto_field_name=True, indent=None)
            runtime.bus.publish(Topic.MATCHED, as_json.encode(), match.match_id)
        with catalog.writing() as connection:
            changes.advance_reader(connection, matches.PUBLISHED, end)

    runtime.repeat("publish", publish)
