"""Looks whether the files of a page of hits are still there, since no scan may have come by."""

import threading
from collections.abc import Iterable

from vidence.common.sources.walk import from_printable, is_gone
from vidence.v1.video_pb2 import STATE_MISSING, Video

# A network drive that hangs must not hang searches, or gather threads without end.
_WAIT_SECONDS = 1
_lookers = threading.Semaphore(64)


def mark_missing(videos: Iterable[Video]) -> None:
    """Put a path that is there first, and mark a video that has none. Only a scan tells the catalog."""
    in_place = [(video, list(video.paths)) for video in videos if video.paths]
    found: list[str | None] = []

    def look() -> None:
        try:
            for _, paths in in_place:
                found.append(next((it for it in paths if not _is_gone(it)), None))
        finally:
            _lookers.release()

    if in_place and _lookers.acquire(blocking=False):
        looker = threading.Thread(target=look, name="presence", daemon=True)
        looker.start()
        looker.join(_WAIT_SECONDS)
    for (video, paths), present in zip(in_place, found.copy(), strict=False):
        if present is None:
            video.state = STATE_MISSING
        else:
            video.paths[:] = paths[paths.index(present) :]


def _is_gone(path: str) -> bool:
    return is_gone(path.encode()) and is_gone(from_printable(path))
