"""CameraService on gRPC."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import grpc

from vidence.common import limits
from vidence.common.errors import Damaged, InvalidInput, NotReady
from vidence.common.runtime.access import Access, caller
from vidence.common.storage import segments
from vidence.common.tags import CAMERA
from vidence.common.timestamps import from_unix_seconds, unix_seconds
from vidence.gateway import endpoints, validation
from vidence.gateway.catalog import cameras, events, lookup, matches, recordings
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.library.media_service import whole
from vidence.internal.v1.recording_pb2 import ProbeRequest, Stream
from vidence.internal.v1.recording_pb2_grpc import StreamServiceStub
from vidence.v1 import cameras_pb2 as api
from vidence.v1.cameras_pb2_grpc import CameraServiceServicer
from vidence.v1.maintenance_pb2 import Retention

# The open segment of a camera that is recording is no gap.
_OPEN_SECONDS = 30


class CameraService(CameraServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library, self._catalog = library, library.catalog
        self._decoder = library.runtime.peers.replicas("decoder", StreamServiceStub)

    def AddCamera(
        self, request: api.AddCameraRequest, context: grpc.ServicerContext
    ) -> api.AddCameraResponse:
        caller.get().check_unconfined()
        endpoints.check_name(request.name)
        request.url = endpoints.permitted_url(self._library.runtime, request.url, ["rtsp", "rtsps"])
        if CAMERA in request.tags:
            raise InvalidInput(f"The tag '{CAMERA}' is the camera's name, and cannot be set.")
        validation.check_tags("tags", {**request.tags, CAMERA: request.name})
        validation.check_retention(request.retention)
        with self._catalog.reading() as connection:
            cameras.check_may_add(connection, request)
            before = next((it for it in cameras.visible(connection) if it.name == request.name), None)
        if not request.HasField("retention"):
            default = Retention(
                keep_seconds=limits.DEFAULT_KEEP_DAYS * lookup.DAY_SECONDS
            ).SerializeToString()
            request.retention.ParseFromString(bytes(before.retention) if before else default)
        if not request.skip_check:
            stream = Stream(url=request.url, trust_any_certificate=request.trust_any_certificate)
            self._decoder.call(lambda stub: stub.Probe, ProbeRequest(stream=stream))
        self._library.pin_model()
        with self._catalog.writing() as connection:
            cameras.put(connection, request)
            (camera,) = _described(connection, [cameras.get(connection, request.name)])
        return api.AddCameraResponse(camera=camera)

    def ListCameras(
        self, request: api.ListCamerasRequest, context: grpc.ServicerContext
    ) -> api.ListCamerasResponse:
        with self._catalog.reading() as connection:
            return api.ListCamerasResponse(cameras=_described(connection, cameras.visible(connection)))

    def RemoveCamera(
        self, request: api.RemoveCameraRequest, context: grpc.ServicerContext
    ) -> api.RemoveCameraResponse:
        caller.get().check_unconfined()
        with self._catalog.writing() as connection:
            cameras.remove(connection, cameras.get(connection, request.name).key)
        self._catalog.empty_journal()
        return api.RemoveCameraResponse()

    def GetCameraPicture(
        self, request: api.GetCameraPictureRequest, context: grpc.ServicerContext
    ) -> api.GetCameraPictureResponse:
        with self._catalog.reading() as connection:
            latest = recordings.latest(connection, cameras.get(connection, request.name).key, 2)
        for recording in latest:
            with suppress(Damaged):
                picture = self._library.runtime.blobs.get(segments.latest_picture(recording.upload))
                return api.GetCameraPictureResponse(media=whole("image/jpeg", picture))
        raise NotReady(f"The camera '{request.name}' has recorded nothing yet.")

    def GetCameraTimeline(
        self, request: api.GetCameraTimelineRequest, context: grpc.ServicerContext
    ) -> api.GetCameraTimelineResponse:
        start, end = _times(request)
        with self._catalog.reading() as connection:
            camera = cameras.get(connection, request.name)
            rows = recordings.between(connection, camera.key, start, end)
            has_earlier = bool(recordings.latest(connection, camera.key, 1, before=start))
            videos = lookup.read_videos(connection, [it.key for it in rows])
            alerts = matches.newest(
                connection,
                matches.chosen(None, events.owner()) & matches.of_videos(videos),
                2**62,
                limits.PAGE_SIZE,
            )
        within = (it for it in alerts if start <= unix_seconds(it.moment.clock_time) < end)
        return api.GetCameraTimelineResponse(
            recordings=[videos[it.key] for it in rows if it.key in videos],
            gaps=_gaps(rows, start if has_earlier else None, min(end, time.time())),
            matches=sorted(within, key=lambda it: unix_seconds(it.moment.clock_time)),
        )


def _times(request: api.GetCameraTimelineRequest) -> tuple[float, float]:
    validation.check_timestamp("start_time", request.start_time)
    validation.check_timestamp("end_time", request.end_time)
    end = unix_seconds(request.end_time) if request.HasField("end_time") else time.time()
    start = unix_seconds(request.start_time) if request.HasField("start_time") else end - lookup.DAY_SECONDS
    if not 0 < end - start <= limits.TIMELINE_DAYS * lookup.DAY_SECONDS:
        raise InvalidInput(
            f"A timeline must end after it starts, and be {limits.TIMELINE_DAYS} days long at most."
        )
    return start, end


def _gaps(rows: Sequence[AnyRow], reached: float | None, end: float) -> Iterator[api.Gap]:
    spans = [
        (
            it.started_at,
            it.started_at + it.duration_seconds + _OPEN_SECONDS * bool(it.holder and it is rows[-1]),
        )
        for it in rows
    ]
    for first, last in [*spans, (end, end)]:
        if reached is not None and first - reached > recordings.UNBROKEN_SECONDS:
            yield api.Gap(start_time=from_unix_seconds(reached), end_time=from_unix_seconds(first))
        reached = max(reached or last, last)


def _described(connection: Connection, rows: Sequence[AnyRow]) -> list[api.Camera]:
    reports, sizes, queued = (
        cameras.reports(connection),
        recordings.sizes(connection),
        recordings.queued_since(connection),
    )
    is_operator = caller.get().access >= Access.WRITE and not caller.get().confined_to
    described = []
    for row in rows:
        camera = api.Camera(
            name=row.name,
            address=endpoints.shown(row.url) if is_operator else "",
            tags=row.tags,
            retention=Retention.FromString(bytes(row.retention)),
            state=api.CAMERA_STATE_CONNECTING if reports else api.CAMERA_STATE_WAITING,
            size_bytes=sizes.get(row.key, 0),
        )
        camera.MergeFrom(reports.get(row.holder, {}).get(row.key, api.Camera()))
        if row.key in queued:
            camera.lag_seconds = max(camera.lag_seconds, time.time() - queued[row.key])
        for latest in recordings.latest(connection, row.key, 1):
            camera.recorded_until.CopyFrom(from_unix_seconds(latest.started_at + latest.duration_seconds))
        described.append(camera)
    return described
