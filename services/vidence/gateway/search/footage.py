"""Reads examples: from the library's records, or through the decoder, the detector and the encoder."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from vidence.common.errors import Damaged, InvalidInput, NotFound, NotReady
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import dump_arrays, view_arrays
from vidence.common.tracks.records import MICROSHOT_SECONDS, KeyFrames, Record
from vidence.gateway.catalog import jobs
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.events import Judgment
from vidence.gateway.context import Library
from vidence.gateway.search import example_frames, excerpts
from vidence.gateway.search.query import Footage
from vidence.internal.v1.detector_pb2 import DetectRequest
from vidence.internal.v1.encoder_pb2 import EncodeRequest
from vidence.internal.v1.encoder_pb2_grpc import EncoderServiceStub
from vidence.internal.v1.media_pb2 import Source
from vidence.v1.video_pb2 import QUALITY_DEFAULT

_FRAMES_PER_CALL = 32
# Of all examples together, which then fit in one message to the ranker.
MAX_MICROSHOTS = 24_000


def read_all(library: Library, judgments: Sequence[Judgment], *, keep: bool = False) -> list[Footage]:
    """`keep` is for a saved event, whose marks must outlast the files that are indexed in place."""
    return [_read(library, judgment, MAX_MICROSHOTS // len(judgments), keep) for judgment in judgments]


def _read(library: Library, judgment: Judgment, max_microshots: int, keep: bool) -> Footage:
    try:
        if judgment.video_key:
            record = _of_library_video(library, judgment, judgment.video_key, keep)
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
    except Damaged:
        if judgment.video_key:
            raise
        raise NotFound(f"The file of the example {judgment.label} is not kept: give it again.") from None
    record = excerpts.thinned(record, max_microshots)
    times = judgment.start_seconds, judgment.end_seconds
    return Footage(judgment.label, judgment.source, judgment.video_key or 0, *times, record)


def _of_library_video(library: Library, judgment: Judgment, key: int, keep: bool) -> Record:
    with library.catalog.reading() as connection:
        video = jobs.find_video(connection, key)
    if video is None:
        raise NotFound(f"The example {judgment.label} has just been deleted.")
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
    part = part_of(library, video, judgment.start_seconds, judgment.end_seconds)
    found = decoded(library, part.folder, part.source, part.quality, part.start_seconds, part.end_seconds)
    if keep and not video.upload and not example_frames.is_kept(library, part):
        with suppress(InvalidInput, OSError):  # the file is away already, or the disk is full
            example_frames.keep(library, part, part.folder)
    library.erase_if_deleted(video.content_hash)
    return found


def part_of(library: Library, video: AnyRow, start: float | None, end: float | None) -> example_frames.Part:
    with library.catalog.reading() as connection:
        source = jobs.source_of(connection, video.key, video.upload)
    return example_frames.Part(blob_keys.records_of(video.content_hash), source, video.quality, start, end)


def key_of(library: Library, folder: str, quality: int, start: float | None, end: float | None) -> str:
    model = library.model()
    return blob_keys.example_record(folder, model.model, model.vocabulary, f"{quality} {start} {end}")


def kept(
    library: Library, folder: str, quality: int, start: float | None, end: float | None
) -> Record | None:
    """What `decoded` has made of this part before."""
    try:
        layers = view_arrays(library.runtime.blobs.get(key_of(library, folder, quality, start, end)))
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
    key = key_of(library, folder, quality, start, end)
    timeline, pixels = example_frames.read(library, example_frames.Part(folder, source, quality, start, end))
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
