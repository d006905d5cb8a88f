"""The calls that add cameras, and read their state and their timelines."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self

from vidence.client.alert_calls import Match
from vidence.client.connection import Connected
from vidence.client.retention_calls import Amount, Retention, wire_retention
from vidence.client.values import AnyDate, Video, as_date, enum_word, from_message
from vidence.common.limits import DEFAULT_KEEP_DAYS
from vidence.common.timestamps import timestamp
from vidence.v1 import cameras_pb2 as api


@dataclass(frozen=True)
class Camera:
    """protos/vidence/v1/cameras.proto describes each field."""

    name: str
    address: str | None
    tags: dict[str, str]
    retention: Retention
    state: Literal["waiting", "connecting", "recording", "offline", "paused"]
    problem: str | None
    recorded_until: datetime | None
    lag_seconds: float
    size_bytes: int

    @classmethod
    def of(cls, camera: api.Camera) -> Self:
        return from_message(
            cls,
            camera,
            address=camera.address or None,
            tags=dict(sorted(camera.tags.items())),
            retention=Retention.of(camera.retention),
            state=enum_word(api.CameraState, camera.state),
            problem=camera.problem or None,
            recorded_until=camera.recorded_until.ToDatetime(UTC)
            if camera.HasField("recorded_until")
            else None,
        )


@dataclass(frozen=True)
class Gap:
    start_time: datetime
    end_time: datetime


@dataclass(frozen=True)
class CameraTimeline:
    """All three are in order of time."""

    recordings: tuple[Video, ...]
    gaps: tuple[Gap, ...]
    matches: tuple[Match, ...]


class CameraCalls(Connected):
    def add_camera(
        self,
        name: str,
        url: str,
        *,
        tags: Mapping[str, str] | None = None,
        keep: Amount | None = None,
        keep_matches: Amount | None = None,
        max_size: Amount | None = None,
        replace: bool = False,
        check: bool = True,
        trust_any_certificate: bool = False,
    ) -> Camera:
        """Have the library's server record an RTSP stream. `keep` is "14d" by default, or "forever"."""
        request = api.AddCameraRequest(
            name=name,
            url=url,
            tags=tags,
            replace=replace,
            skip_check=not check,
            trust_any_certificate=trust_any_certificate,
        )
        if any(it is not None for it in (keep, keep_matches, max_size)):
            request.retention.CopyFrom(
                wire_retention(f"{DEFAULT_KEEP_DAYS}d" if keep is None else keep, keep_matches, max_size)
            )
        return Camera.of(self._connection.call(self._connection.cameras.AddCamera, request).camera)

    def cameras(self) -> list[Camera]:
        listed = self._connection.call(self._connection.cameras.ListCameras, api.ListCamerasRequest())
        return list(map(Camera.of, listed.cameras))

    def remove_camera(self, name: str) -> None:
        """Its recordings stay until they expire."""
        self._connection.call(self._connection.cameras.RemoveCamera, api.RemoveCameraRequest(name=name))

    def camera_picture(self, name: str) -> bytes:
        """The latest, as a JPEG."""
        request = api.GetCameraPictureRequest(name=name)
        return self._connection.call(self._connection.cameras.GetCameraPicture, request).media.data

    def camera_timeline(
        self, name: str, *, after: AnyDate | None = None, before: AnyDate | None = None
    ) -> CameraTimeline:
        """By default, of the last 24 hours."""
        request = api.GetCameraTimelineRequest(
            name=name, start_time=timestamp(as_date(after)), end_time=timestamp(as_date(before))
        )
        found = self._connection.call(self._connection.cameras.GetCameraTimeline, request)
        return CameraTimeline(
            tuple(map(Video.of, found.recordings)),
            tuple(Gap(it.start_time.ToDatetime(UTC), it.end_time.ToDatetime(UTC)) for it in found.gaps),
            tuple(map(Match.of_match, found.matches)),
        )
