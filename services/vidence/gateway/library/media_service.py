"""MediaService on gRPC."""

from collections.abc import Iterator

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, OutOfRange
from vidence.gateway import validation
from vidence.gateway.catalog import lookup
from vidence.gateway.context import Library
from vidence.gateway.library.renditions import Original, Renditions
from vidence.internal.v1.rendition_pb2 import Rendition
from vidence.v1 import media_pb2 as api
from vidence.v1.media_pb2_grpc import MediaServiceServicer

_CARD_PIXELS = 480
_SEGMENT_PIXELS = 1280
_CLIP_PIXELS = 1920
_PREVIEW_SECONDS = 3
_SEGMENT_SECONDS = 4
_SEGMENT_TYPE = 'video/mp4; codecs="avc1.640028,mp4a.40.2"'


def whole(media_type: str, data: bytes) -> api.Media:
    return api.Media(media_type=media_type, data=data, size_bytes=len(data))


class MediaService(MediaServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._renditions = Renditions(library)

    def GetThumbnail(
        self, request: api.GetThumbnailRequest, context: grpc.ServicerContext
    ) -> api.GetThumbnailResponse:
        data = self._small(request.video, Rendition.KIND_PICTURE, request.seconds, 0)
        return api.GetThumbnailResponse(media=whole("image/jpeg", data))

    def GetPreview(
        self, request: api.GetPreviewRequest, context: grpc.ServicerContext
    ) -> api.GetPreviewResponse:
        data = self._small(request.video, Rendition.KIND_PREVIEW, request.seconds, _PREVIEW_SECONDS)
        return api.GetPreviewResponse(media=whole("video/mp4", data))

    def GetClip(
        self, request: api.GetClipRequest, context: grpc.ServicerContext
    ) -> Iterator[api.GetClipResponse]:
        original, start, end = self._original(request.video), request.start_seconds, request.end_seconds
        original.check_time("start_seconds", start)
        if not end > start:
            raise InvalidInput("end_seconds must be after start_seconds.")
        if min(end, original.duration_seconds) - start > limits.CLIP_SECONDS:
            raise InvalidInput(f"A clip may be {limits.CLIP_SECONDS} seconds long at most.")
        pieces = self._renditions.pieces(
            original,
            Rendition(
                kind=Rendition.KIND_CLIP, start_seconds=start, end_seconds=end, max_pixels=_CLIP_PIXELS
            ),
        )
        size = sum(map(len, pieces))
        for piece in pieces:
            yield api.GetClipResponse(media=api.Media(media_type="video/mp4", data=piece, size_bytes=size))

    def GetPlayback(
        self, request: api.GetPlaybackRequest, context: grpc.ServicerContext
    ) -> api.GetPlaybackResponse:
        return api.GetPlaybackResponse(
            original_plays=bool(self._browser_type(self._original(request.video))),
            segment_seconds=_SEGMENT_SECONDS,
            segment_type=_SEGMENT_TYPE,
        )

    def GetOriginal(
        self, request: api.GetOriginalRequest, context: grpc.ServicerContext
    ) -> api.GetOriginalResponse:
        original, offset = self._original(request.video), request.offset_bytes
        if not 0 <= offset < original.size_bytes:
            raise OutOfRange(f"offset_bytes is {offset:,}, but the file has {original.size_bytes:,} bytes.")
        part = self._renditions.pieces(original, Rendition(kind=Rendition.KIND_BYTES, offset_bytes=offset))
        media = api.Media(
            media_type=self._browser_type(original) or "application/octet-stream",
            data=b"".join(part),
            size_bytes=original.size_bytes,
            content_hash=original.content_hash,
        )
        return api.GetOriginalResponse(media=media)

    def GetSegment(
        self, request: api.GetSegmentRequest, context: grpc.ServicerContext
    ) -> api.GetSegmentResponse:
        original, start = self._original(request.video), request.number * _SEGMENT_SECONDS
        original.check_time(f"The start of segment {request.number}", start)
        wanted = Rendition(
            kind=Rendition.KIND_SEGMENT,
            start_seconds=start,
            end_seconds=start + _SEGMENT_SECONDS,
            max_pixels=_SEGMENT_PIXELS,
        )
        return api.GetSegmentResponse(media=whole("video/mp4", self._renditions.cached(original, wanted)))

    def _original(self, reference: str) -> Original:
        validation.check_reference("video", reference)
        with self._library.catalog.reading() as connection:
            return Original.of(connection, lookup.resolve(connection, reference))

    def _small(self, reference: str, kind: Rendition.Kind.ValueType, seconds: float, length: float) -> bytes:
        original = self._original(reference)
        original.check_time("seconds", seconds)
        start = round(seconds, 1)
        wanted = Rendition(
            kind=kind, start_seconds=start, end_seconds=start + length, max_pixels=_CARD_PIXELS
        )
        return self._renditions.cached(original, wanted)

    def _browser_type(self, original: Original) -> str:
        return self._renditions.cached(original, Rendition(kind=Rendition.KIND_BROWSER_TYPE)).decode()
