"""MediaService on gRPC."""

import os
import tempfile
from collections.abc import Iterator, Sequence

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, OutOfRange
from vidence.common.storage import segments
from vidence.gateway import validation
from vidence.gateway.catalog import lookup, recordings
from vidence.gateway.context import Library
from vidence.gateway.library import timelines
from vidence.gateway.library.cuts import Cut, Source
from vidence.gateway.library.renditions import Original, Renditions
from vidence.internal.v1.rendition_pb2 import Rendition
from vidence.v1 import media_pb2 as api
from vidence.v1.media_pb2_grpc import MediaServiceServicer

_PIECE_BYTES = 2 * 2**20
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
        kind = Rendition.KIND_PICTURE if request.HasField("seconds") else Rendition.KIND_COVER
        data = self._small(request.video, kind, request.seconds or request.near_seconds, 0)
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
        original.check_span(start, end, limits.CLIP_SECONDS)
        span = api.Span(video=request.video, start_seconds=start, end_seconds=end)
        if self._continuation(span, limits.CLIP_SECONDS):
            reel = self.GetReel(api.GetReelRequest(spans=[span]), context)
            yield from (api.GetClipResponse(media=it.media) for it in reel)
            return
        pieces = self._renditions.pieces(
            original,
            Rendition(
                kind=Rendition.KIND_CLIP, start_seconds=start, end_seconds=end, max_pixels=_CLIP_PIXELS
            ),
        )
        size = sum(map(len, pieces))
        for piece in pieces:
            yield api.GetClipResponse(media=api.Media(media_type="video/mp4", data=piece, size_bytes=size))

    def GetReel(
        self, request: api.GetReelRequest, context: grpc.ServicerContext
    ) -> Iterator[api.GetReelResponse]:
        from vidence.gateway.library.reel import write_reel  # slow to import

        cuts = self._cuts(request.spans, limits.CLIP_SECONDS)
        with tempfile.TemporaryFile(dir=self._library.runtime.settings.library) as file:
            write_reel(file, cuts, self._renditions, _CLIP_PIXELS, context.is_active)
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            while piece := file.read(_PIECE_BYTES):
                yield api.GetReelResponse(
                    media=api.Media(media_type="video/mp4", data=piece, size_bytes=size)
                )

    def GetTimeline(
        self, request: api.GetTimelineRequest, context: grpc.ServicerContext
    ) -> api.GetTimelineResponse:
        validation.check_text("name", request.name, limits.NAME_CHARACTERS)
        if (form := timelines.FORMATS.get(request.format or api.TIMELINE_FORMAT_OTIO)) is None:
            raise InvalidInput(f"format is {request.format}, which is no format of timeline.")
        cuts = self._cuts(request.spans, limits.VIDEO_SECONDS)
        text = form.write(request.name or "Vidence", cuts)
        return api.GetTimelineResponse(
            media=whole(form.media_type, text.encode()), notes=timelines.notes_on(cuts, form)
        )

    def _cuts(self, spans: Sequence[api.Span], longest_seconds: float) -> list[Cut]:
        if not 0 < len(spans) <= limits.TIMELINE_SPANS:
            raise InvalidInput(
                f"There are {len(spans):,} moments, and must be from 1 to {limits.TIMELINE_SPANS:,}."
            )
        cuts, sources = [], {}
        for span in spans:
            validation.check_reference("A span's video", span.video)
            try:
                if span.video not in sources:
                    sources[span.video] = Source.read(self._library, self._renditions, span.video)
                source = sources[span.video]
                source.original.check_span(span.start_seconds, span.end_seconds, longest_seconds)
            except InvalidInput as error:
                raise InvalidInput(
                    f"{span.video}@{span.start_seconds:g}-{span.end_seconds:g}: {error}"
                ) from None
            cuts.append(
                Cut(source, span.start_seconds, min(span.end_seconds, source.original.duration_seconds))
            )
            for it in self._continuation(span, longest_seconds):
                cuts.append(Cut(Source.read(self._library, self._renditions, it.video), 0, it.end_seconds))
        return cuts

    def _continuation(self, span: api.Span, longest_seconds: float) -> list[api.Span]:
        """A span of a camera's recording goes on into the next, unless it would then be too long."""
        if span.end_seconds - span.start_seconds > longest_seconds:
            return []
        with self._library.catalog.reading() as connection:
            return recordings.continuation(
                connection, lookup.resolve(connection, span.video), span.end_seconds
            )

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
        if segments.is_recording(original.source.blob):
            return ""  # its file has no index, so a browser could not seek in it
        return self._renditions.cached(original, Rendition(kind=Rendition.KIND_BROWSER_TYPE)).decode()
