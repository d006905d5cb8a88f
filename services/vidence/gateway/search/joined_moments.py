"""Makes one moment of those that run from one of a camera's recordings into the next."""

from collections.abc import Sequence

from vidence.common.timestamps import unix_seconds
from vidence.gateway.catalog import recordings
from vidence.gateway.catalog.database import Connection
from vidence.v1.moments_pb2 import FoundMoment


def joined(connection: Connection, moments: Sequence[FoundMoment]) -> list[FoundMoment]:
    """The earlier part takes the later in, and then ends past the end of its own video."""
    cameras = recordings.cameras_of(connection, {it.video.video_id for it in moments})
    latest: dict[int, tuple[FoundMoment, str]] = {}  # for each camera, with the video in which it ends
    taken_in = set()
    for found in sorted((it for it in moments if it.video.video_id in cameras), key=_start):
        camera, moment = cameras[found.video.video_id], found.moment
        before, ends_in = latest.get(camera, (found, found.video.video_id))
        ends_at = _start(before) + before.moment.end_seconds - before.moment.start_seconds
        if ends_in != found.video.video_id and _start(found) - ends_at <= recordings.UNBROKEN_SECONDS:
            before.moment.end_seconds += _start(found) + moment.end_seconds - moment.start_seconds - ends_at
            before.moment.probability = max(before.moment.probability, moment.probability)
            taken_in.add(id(found))
        latest[camera] = before if id(found) in taken_in else found, found.video.video_id
    return [it for it in moments if id(it) not in taken_in]


def _start(found: FoundMoment) -> float:
    return unix_seconds(found.moment.clock_time)
