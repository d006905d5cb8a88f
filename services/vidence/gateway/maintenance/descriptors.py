"""Adds the hand-made descriptors to videos that are already indexed, as one more layer of their records."""

import contextvars
import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vidence.common.errors import Conflict, Damaged, InvalidInput, NotReady
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.tracks.records import Descriptors
from vidence.gateway.catalog import codebooks, jobs, reindexing
from vidence.gateway.context import Library
from vidence.internal.v1.decoder_pb2 import DecodeRequest, Description, LearnCodebooksRequest, Span
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.media_pb2 import Source
from vidence.v1.marks_pb2 import AddDescriptorsResponse

_SAMPLE_VIDEOS = 100
_SAMPLE_MICROSHOTS = 200
_VIDEOS_AT_ONCE = 32


def add_all(library: Library, *, relearn: bool) -> Iterator[AddDescriptorsResponse]:
    """Each video is committed as it is done, so a pass that is cut short goes on where it stopped."""
    with library.catalog.reading() as connection:
        reindexing.check_none(connection)
    if relearn or not library.catalog.head().codebooks:
        _learn(library, replace=relearn)
    version = library.catalog.head().codebooks
    with library.catalog.reading() as connection:
        keys = codebooks.undescribed(connection)
    yield AddDescriptorsResponse(total=len(keys), codebooks=version)
    with ThreadPoolExecutor(library.runtime.settings.workers, "describe") as pool:
        for first in range(0, len(keys), _VIDEOS_AT_ONCE):
            batch = keys[first : first + _VIDEOS_AT_ONCE]
            work = [pool.submit(contextvars.copy_context().run, _add, library, it, version) for it in batch]
            try:
                for done, future in enumerate(work, first + 1):
                    yield AddDescriptorsResponse(
                        total=len(keys), done=done, codebooks=version, problem=future.result()
                    )
            finally:
                for future in work:
                    future.cancel()


def describe(library: Library, source: Source, spans_seconds: Array, version: str) -> Descriptors:
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    responses = decoder.collect(lambda stub: stub.Decode, _request(source, spans_seconds, version))
    rows = [view_arrays(response.described) for response in responses if response.described]
    return Descriptors(**{name: np.stack([row[name] for row in rows]) for name in rows[0]})


def _request(source: Source, spans_seconds: Array, version: str = "") -> DecodeRequest:
    spans = [Span(start_seconds=start, end_seconds=end) for start, end in spans_seconds.tolist()]
    return DecodeRequest(source=source, description=Description(spans=spans, version=version))


def _add(library: Library, key: int, version: str) -> str:
    """Return why the video cannot be described, or nothing."""
    with library.catalog.reading() as connection:
        video = jobs.find_video(connection, key)
        if video is None or not video.record:
            return ""
        source = jobs.source_of(connection, key, video.upload)
    try:
        spans = library.runtime.records.load(video.record).microshots.spans_seconds
        layer = describe(library, source, spans, version).to_bytes()
    except (InvalidInput, Damaged) as error:
        return f"{video.name}: {error}"
    microshots = hashlib.sha256(video.record["microshots"].encode()).hexdigest()[:12]
    layer_key = blob_keys.record_layer(video.content_hash, "descriptors", microshots, version)
    library.runtime.blobs.put(layer_key, layer)
    with library.catalog.writing() as connection:
        if codebooks.current(connection) != version:
            raise Conflict("New codebooks were learned in the meantime: run this again.")
        codebooks.attach(connection, video, layer_key)
    return ""


def _learn(library: Library, *, replace: bool) -> None:
    with library.catalog.reading() as connection:
        sample = jobs.sample(connection, _SAMPLE_VIDEOS)
    if not sample:
        raise NotReady("The library has no searchable video yet: add some with 'vidence index FOLDER'.")
    request, each = LearnCodebooksRequest(), _SAMPLE_MICROSHOTS // len(sample)
    for video, source in sample:
        spans = library.runtime.records.load(video.record).microshots.spans_seconds
        # Neighbouring microshots need only one seek.
        request.sample.append(_request(source, spans[max(0, len(spans) - each) // 2 :][:each]))
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    version = decoder.call(lambda stub: stub.LearnCodebooks, request).version
    with library.catalog.writing() as connection:
        if replace or not codebooks.current(connection):
            codebooks.replace(connection, version)
    library.collect_garbage()
