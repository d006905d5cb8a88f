"""Publishes changes on NATS for other programs, at least once each and in order."""

from google.protobuf import json_format

from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes
from vidence.gateway.context import Library
from vidence.gateway.library.watch import read_changes
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE

_POLL_SECONDS = 2


def start_announcing(library: Library) -> None:
    """Gateways may repeat each other, and NATS drops the repeats by their ids."""
    runtime, catalog = library.runtime, library.catalog
    with catalog.writing() as connection:
        changes.start_reader(connection, Topic.SEARCHABLE)

    def announce() -> None:
        while not runtime.stopping.is_set():
            library_id = catalog.head().library_id
            with catalog.reading() as connection:
                cursor = changes.reader_cursor(connection, Topic.SEARCHABLE)
                page, end = read_changes(connection, cursor, confined_to={})
            searchable = [change for change in page if change.kind == CHANGE_KIND_SEARCHABLE]
            # A short page with nothing to say is read again next time, which is cheaper than a write.
            if not searchable and len(page) < changes.PAGE_SIZE:
                return
            for change in searchable:
                if change.HasField("video"):
                    as_json = json_format.MessageToJson(change, preserving_proto_field_name=True, indent=None)
                    runtime.bus.publish(Topic.SEARCHABLE, as_json.encode(), f"{library_id}-{change.cursor}")
            with catalog.writing() as connection:
                changes.advance_reader(connection, Topic.SEARCHABLE, end)

    woken = runtime.repeat_when_woken("announce", announce, _POLL_SECONDS)
    runtime.bus.listen(Topic.CHANGED, lambda _: woken.set())
