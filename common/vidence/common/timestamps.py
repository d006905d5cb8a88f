"""Dates on the wire."""

from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp


def timestamp(date: datetime | None) -> Timestamp | None:
    """A date with no time zone is local."""
    if date is None:
        return None
    stamp = Timestamp()
    stamp.FromDatetime(date.astimezone(UTC))
    return stamp
