"""The cameras, and the leases by which one decoder holds each."""

import math
import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, exists, func, select

from vidence.common import limits
from vidence.common.errors import Conflict, Exhausted, NotFound
from vidence.common.runtime.access import caller
from vidence.common.tags import CAMERA
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import cameras, recorders, recordings
from vidence.internal.v1.recording_pb2 import LeaseRequest
from vidence.v1.cameras_pb2 import AddCameraRequest, Camera

_IN_USE = cameras.c.url.is_not(None)


def with_removed(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(cameras).order_by(cameras.c.name)).all()


def visible(connection: Connection) -> list[AnyRow]:
    own = caller.get().confined_to.items()
    return [it for it in with_removed(connection) if it.url and own <= tags_of(it).items()]


def tags_of(camera: AnyRow) -> dict[str, str]:
    return {**camera.tags, CAMERA: camera.name}


def get(connection: Connection, name: str) -> AnyRow:
    if (camera := next((it for it in visible(connection) if it.name == name), None)) is None:
        raise NotFound(f"No camera is named '{name}'.")
    return camera


def check_may_add(connection: Connection, request: AddCameraRequest) -> None:
    names = connection.scalars(select(cameras.c.name).where(_IN_USE)).all()
    if request.name in names and not request.replace:
        raise Conflict(f"A camera named '{request.name}' is there already: add --replace to change it.")
    if request.name not in names and len(names) >= limits.CAMERAS:
        raise Exhausted(f"A library may have {limits.CAMERAS:,} cameras.")


def put(connection: Connection, request: AddCameraRequest) -> None:
    """A camera that takes the name of a removed one also takes its recordings."""
    check_may_add(connection, request)
    values = {
        "url": request.url,
        "trust_any_certificate": request.trust_any_certificate,
        "tags": dict(request.tags),
        "retention": request.retention.SerializeToString(),
    }
    if not connection.execute(cameras.update().where(cameras.c.name == request.name).values(values)).rowcount:
        # Never a key that a decoder may still be using for a camera that has just gone.
        key = max(int(time.time()) % 2**30, (connection.scalar(select(func.max(cameras.c.key))) or 0) + 1)
        connection.execute(cameras.insert(), {"key": key, "name": request.name, **values})


def remove(connection: Connection, key: int) -> None:
    connection.execute(cameras.update().where(cameras.c.key == key).values(url=None, holder=None))


def remove_tagged(connection: Connection, tags: Mapping[str, str]) -> None:
    """For a customer who is erased, and of whom nothing more may be stored."""
    keys = [it.key for it in with_removed(connection) if tags.items() <= tags_of(it).items()]
    connection.execute(cameras.update().where(cameras.c.key.in_(keys)).values(url=None, holder=None))
    forget_removed(connection)


def forget_removed(connection: Connection) -> None:
    has_footage = exists().where(recordings.c.camera_key == cameras.c.key)
    connection.execute(cameras.delete().where(~_IN_USE, ~has_footage))


def is_needed(connection: Connection, holder: str) -> bool:
    """Whether a lease must be written. A library with no cameras is spared a write every few seconds."""
    is_recording = exists().where(recordings.c.holder == holder)
    return bool(connection.scalar(select(exists().where(_IN_USE) | is_recording)))


def lease(connection: Connection, request: LeaseRequest, seconds: float) -> Sequence[AnyRow]:
    """Renew a decoder's lease, give it its share of the free cameras, and return all that it holds."""
    now, holder = time.time(), request.holder
    connection.execute(recorders.delete().where((recorders.c.until < now) | (recorders.c.holder == holder)))
    if request.leaving:
        return []
    connection.execute(
        recorders.insert(), {"holder": holder, "until": now + seconds, "request": request.SerializeToString()}
    )
    alive = set(connection.scalars(select(recorders.c.holder)))
    rows = connection.execute(select(cameras).where(_IN_USE).order_by(cameras.c.key)).all()
    held, free = [it for it in rows if it.holder == holder], [it for it in rows if it.holder not in alive]
    if taken := free[: max(0, math.ceil(len(rows) / len(alive)) - len(held))]:
        connection.execute(
            cameras.update().where(cameras.c.key.in_([it.key for it in taken])).values(holder=holder)
        )
    return held + taken


def reports(connection: Connection) -> dict[str, Mapping[int, Camera]]:
    """Return what each decoder that is alive last said of its cameras."""
    rows = connection.execute(select(recorders).where(recorders.c.until >= time.time()))
    return {it.holder: LeaseRequest.FromString(it.request).reports for it in rows}
