"""Reads examples: from the library's records, or through the decoder, the detector and the encoder."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from vidence.common.errors import Damaged, InvalidInput, NotFound, NotReady
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.tracks.records import MICROSHOT_SECONDS, KeyFrames, Record, Timeline
from vidence.gateway.catalog import jobs
from vidence.gateway.catalog.events import Judgment
from vidence.gateway.context import Library
from vidence.gateway.search import excerpts
from vidence.gateway.search.query import Footage
from vidence.internal.v1.decoder_pb2 import DecodeRequest, DecodeResponse, Span
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.detector_pb2 import DetectRequest
from vidence.internal.v1.encoder_pb2 import EncodeRequest
from vidence.internal.v1.encoder_pb2_grpc import EncoderServiceStub
from vidence.internal.v1.media_pb2 import Source
from vidence.v1.video_pb2 import QUALITY_DEFAULT

# Of an outside video, however long. This bounds the time, the memory and the size of every message.
_MAX_KEY_FRAMES = 512
_FRAMES_PER_CALL = 32
# Of all examples together, which then fit in one message to the ranker.
MAX_MICROSHOTS = 24_000


def read_all(library: Library, judgments: Sequence[Judgment]) -> list[Footage]:
    return [_read(library, judgment, MAX_MICROSHOTS // len(judgments)) for judgment in judgments]


def _read(library: Library, judgment: Judgment, max_microshots: int) -> Footage:
    try:
        if judgment.video_key:
            record = _of_library_video(library, judgment, judgment.video_key)
        else:
            source = Source(blob=blob_keys.upload(judgment.folder))
            record = decoded(
                library,
                judgment.folder,
                source,
                QUALITY_DEFAULT,
                judgment.start_seconds,
                judgment.end_seconds,
            )
    except InvalidInput as error:
        raise InvalidInput(f"The example {judgment.label} cannot be used. {error}") from None
    record = excerpts.thinned(record, max_microshots)
    times = judgment.start_seconds, judgment.end_seconds
    return Footage(judgment.label, judgment.source, judgment.video_key or 0, *times, record)


def _of_library_video(library: Library, judgment: Judgment, key: int) -> Record:
    with library.catalog.reading() as connection:
        video = jobs.find_video(connection, key)
        if video is None:
            raise NotFound(f"The example {judgment.label} has just been deleted.")
        source = jobs.source_of(connection, video.key, video.upload)
    if not video.record:
        raise NotReady(f"The example {judgment.label} is not searchable. {video.error}".rstrip())
    record = library.runtime.records.load(video.record)
    if judgment.start_seconds is None:
        return record
    start, end = judgment.extent_seconds
    if start > video.duration_seconds:
        raise InvalidInput(f"The video ends at {video.duration_seconds:.1f} s.")
    # A mark on a microshot of the index needs no decoding.
    gaps = np.abs(record.microshots.spans_seconds.mean(axis=1) - (start + end) / 2)
    if end - start < 1.1 * MICROSHOT_SECONDS and gaps.min() < 0.1:
        return excerpts.one_microshot(record, int(gaps.argmin()))
    folder = blob_keys.records_of(video.content_hash)
    part = decoded(library, folder, source, video.quality, judgment.start_seconds, judgment.end_seconds)
    library.erase_if_deleted(video.content_hash)
    return part


def _key(library: Library, folder: str, quality: int, start: float | None, end: float | None) -> str:
    model = library.model()
    return blob_keys.example_record(folder, model.model, model.vocabulary, f"{quality} {start} {end}")


def kept(
    library: Library, folder: str, quality: int, start: float | None, end: float | None
) -> Record | None:
    """What `decoded` has made of this part before."""
    try:
        layers = view_arrays(library.runtime.blobs.get(_key(library, folder, quality, start, end)))
        return Record.from_layers({name: it.tobytes() for name, it in layers.items()})
    except Damaged:
        return None


def decoded(
    library: Library, folder: str, source: Source, quality: int, start: float | None, end: float | None
) -> Record:
    """The record is kept in the footage's folder, and so goes when the footage does."""
    if record := kept(library, folder, quality, start, end):
        return record
    model = library.model()
    key = _key(library, folder, quality, start, end)
    request = DecodeRequest(source=source, quality=quality, image_size=model.image_size)  # type: ignore[arg-type]
    if start is not None and end is not None:
        request.span.CopyFrom(Span(start_seconds=start, end_seconds=end))
    elif start is not None:
        request.mark_seconds = start
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    timeline, pixels = decoder.consume(lambda stub: stub.Decode, request, _evenly_kept)
    detections = [
        library.detector.call(
            lambda stub: stub.Detect,
            DetectRequest(key_frames=KeyFrames(batch).to_bytes(), vocabulary=model.vocabulary),
        ).detections
        for batch in np.array_split(pixels, math.ceil(len(pixels) / _FRAMES_PER_CALL))
    ]
    encoder = library.runtime.peers.replicas("encoder", EncoderServiceStub)
    layers = encoder.call(
        lambda stub: stub.Encode, EncodeRequest(timeline=timeline.to_bytes(), detections=detections)
    ).layers
    data = dump_arrays({name: np.frombuffer(it, np.uint8) for name, it in layers.items()})
    library.keep_within(library.marks, key, data)
    return Record.from_layers(layers)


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
