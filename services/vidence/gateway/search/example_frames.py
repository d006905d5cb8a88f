"""The key frames of examples: decoded from their footage, and kept for when that is out of reach."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vidence.common.errors import Damaged, InvalidInput
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.storage.checksums import checksummed, verify_checksum
from vidence.common.tracks.records import KeyFrames, Timeline
from vidence.gateway.context import Library
from vidence.gateway.search import excerpts
from vidence.internal.v1.decoder_pb2 import DecodeRequest, DecodeResponse, Span
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.media_pb2 import Source

# Of an outside video, however long. This bounds the time, the memory and the size of every message.
_MAX_KEY_FRAMES = 512


@dataclass(frozen=True)
class Part:
    """Some footage, or a moment or a span of it. `folder` is the one that goes when the footage does."""

    folder: str
    source: Source
    quality: int
    start_seconds: float | None
    end_seconds: float | None

    def key_in(self, folder: str) -> str:
        return blob_keys.example_frames(folder, f"{self.start_seconds} {self.end_seconds}")


def read(library: Library, part: Part) -> tuple[Timeline, Array]:
    """Return the part's timeline and its (frames, size, size, 3) pixels, at the size that the model takes."""
    try:
        return _decoded(library, part)
    except (InvalidInput, Damaged):
        if not is_kept(library, part):
            raise
    verify_checksum(data := library.runtime.blobs.get(key := part.key_in(part.folder)), key)
    arrays, size = dict(view_arrays(data)), library.model().image_size
    if (pixels := arrays.pop("pixels")).shape[1] != size:
        import cv2  # slow to import

        pixels = np.stack([cv2.resize(it, (size, size), interpolation=cv2.INTER_AREA) for it in pixels])
    return Timeline(**arrays), pixels


def is_kept(library: Library, part: Part) -> bool:
    return part.key_in(part.folder) in library.runtime.blobs.keys(blob_keys.frames_of(part.folder))


def keep(library: Library, part: Part, folder: str) -> None:
    timeline, pixels = read(library, part)
    arrays = {**view_arrays(timeline.to_bytes()), "pixels": pixels}
    library.runtime.blobs.put(part.key_in(folder), checksummed(arrays))


def _decoded(library: Library, part: Part) -> tuple[Timeline, Array]:
    size, start, end = library.model().image_size, part.start_seconds, part.end_seconds
    request = DecodeRequest(source=part.source, quality=part.quality, image_size=size)  # type: ignore[arg-type]
    if start is not None and end is not None:
        request.span.CopyFrom(Span(start_seconds=start, end_seconds=end))
    elif start is not None:
        request.mark_seconds = start
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    return decoder.consume(lambda stub: stub.Decode, request, _evenly_kept)


def _evenly_kept(responses: Iterator[DecodeResponse]) -> tuple[Timeline, Array]:
    """The number of key frames is known only at the end, so every other one goes whenever they overflow."""
    frames: list[Array] = []
    stride, seen = 1, 0
    for response in responses:
        for frame in KeyFrames.from_bytes(response.key_frames).pixels if response.key_frames else ():
            if seen % stride == 0:
                frames.append(frame.copy())
            if len(frames) > _MAX_KEY_FRAMES:
                frames, stride = frames[::2], 2 * stride
            seen += 1
    timeline = Timeline.from_bytes(response.decoded.timeline)
    return excerpts.every(stride, timeline), np.stack(frames)
