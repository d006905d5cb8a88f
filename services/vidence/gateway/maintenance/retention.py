"""Deletes what is past its retention. Only a server does so, and never a command that opens the library."""

import time

from vidence.gateway.catalog import cameras, lookup, retention
from vidence.gateway.context import Library
from vidence.v1.maintenance_pb2 import Retention

_SWEEP_SECONDS = 30
# Of videos in one transaction, for which all other writers wait.
_BATCH = 20


def start_sweeping(library: Library) -> None:
    library.runtime.repeat_every("retention", lambda: sweep(library, time.time()), _SWEEP_SECONDS)


def sweep(library: Library, now: float) -> None:
    with library.catalog.reading() as connection:
        every_camera = cameras.with_removed(connection)
        rules = [(retention.UPLOADS, retention.of_uploads(connection))]
    rules += [(retention.of_camera(it.key), Retention.FromString(bytes(it.retention))) for it in every_camera]
    for among, limits in rules:
        while not library.runtime.stopping.is_set() and _expire_some(library, among, limits, now):
            library.collect_garbage()
    with library.catalog.reading() as connection:
        forgettable = retention.forgettable(connection, now)
    if forgettable or not all(it.url for it in every_camera):
        with library.catalog.writing() as connection:
            retention.forget(connection, forgettable)
            cameras.forget_removed(connection)


def _expire_some(library: Library, among: lookup.Condition, limits: Retention, now: float) -> bool:
    with library.catalog.reading() as connection:
        if not retention.due(connection, among, limits, now, 1):
            return False
    # They are chosen again under the lock, so that a video that has just been pinned stays.
    with library.catalog.writing() as connection:
        for key in retention.due(connection, among, limits, now, _BATCH):
            retention.expire(connection, key, now)
    return True
