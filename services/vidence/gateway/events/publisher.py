"""Publishes searchable videos and alerts on NATS for other programs. It drops repeats by id."""

from collections.abc import Sequence
from functools import partial

from google.protobuf.json_format import MessageToJson

from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes, matches
from vidence.gateway.context import Library
from vidence.gateway.log_consumer import Subscriber
from vidence.v1.alerts_pb2 import Match
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE, Change


def start_publishing(library: Library) -> None:
    def publish(topic: Topic, message: Change | Match, message_id: str) -> None:
        as_json = MessageToJson(message, preserving_proto_field_name=True, indent=None)
        library.runtime.bus.publish(topic, as_json.encode(), message_id)

    def publish_changes(page: Sequence[Change]) -> None:
        for change in page:
            if change.kind == CHANGE_KIND_SEARCHABLE and change.HasField("video"):
                publish(Topic.SEARCHABLE, change, f"{library.head().library_id}-{change.cursor}")

    def publish_matches(page: Sequence[Match]) -> None:
        for match in page:
            publish(Topic.MATCHED, match, match.match_id)

    with library.catalog.writing() as connection:
        changes.start_reader(connection, Topic.SEARCHABLE)
    Subscriber(
        library, Topic.SEARCHABLE, partial(changes.read_changes, confined_to={}), publish_changes
    ).start()
    alerts = partial(matches.after, wanted=matches.chosen(None))
    Subscriber(library, matches.PUBLISHED, alerts, publish_matches).start()
