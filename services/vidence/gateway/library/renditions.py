"""Has the decoder render a video, and keeps the result beside the video's record."""

import math
from dataclasses import dataclass

from vidence.common.errors import InvalidInput, NotReady
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import MissingBlob
from vidence.gateway.catalog import jobs
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.rendition_pb2 import Rendition


@dataclass(frozen=True)
class Original:
    """The file of an indexed video, from which renditions are made."""

    source: Source
    content_hash: str
    size_bytes: int
    duration_seconds: float

    @classmethod
    def of(cls, connection: Connection, key: int) -> "Original":
        video = jobs.video_row(connection, key)
        if not video.microshots:
            raise NotReady(f"{video.name} is not indexed, so it cannot be shown.")
        source = jobs.source_of(connection, key, video.upload)
        return cls(source, video.content_hash, video.size_bytes, video.duration_seconds)

    def check_time(self, field: str, seconds: float) -> None:
        if not (math.isfinite(seconds) and 0 <= seconds <= self.duration_seconds):
            raise InvalidInput(
                f"{field} is {seconds:g}, but the video runs from 0 to {self.duration_seconds:g}."
            )

    def check_span(self, start_seconds: float, end_seconds: float, longest_seconds: float) -> None:
        self.check_time("start_seconds", start_seconds)
        if not end_seconds > start_seconds:
            raise InvalidInput("end_seconds must be after start_seconds.")
        if min(end_seconds, self.duration_seconds) - start_seconds > longest_seconds:
            raise InvalidInput(f"A clip may be {longest_seconds} seconds long at most.")


class Renditions:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)

    def pieces(self, original: Original, wanted: Rendition) -> list[bytes]:
        """Render afresh, and keep nothing."""
        request = DecodeRequest(source=original.source, rendition=wanted)
        request.rendition.duration_seconds = original.duration_seconds
        request.rendition.end_seconds = min(wanted.end_seconds, original.duration_seconds)
        responses = self._decoder.collect(lambda stub: stub.Decode, request)
        return [response.rendered for response in responses if response.HasField("rendered")]

    def cached(self, original: Original, wanted: Rendition) -> bytes:
        """Render once, and keep the result. Callers round their times, which bounds the number kept."""
        end = min(wanted.end_seconds, original.duration_seconds)  # a recording may still grow
        name = f"{wanted.kind}-{wanted.max_pixels}-{wanted.start_seconds:.2f}-{end:.2f}"
        key = blob_keys.rendition(original.content_hash, name)
        try:
            return self._library.runtime.blobs.get(key)
        except MissingBlob:
            data = b"".join(self.pieces(original, wanted))
        self._library.keep_within(self._library.previews, key, data)
        self._library.erase_if_deleted(original.content_hash)
        return data
