"""Learns the library's codebooks, and queues the hand-made descriptors of the videos that lack them."""

from collections.abc import Callable, Iterator
from functools import partial

from vidence.common.errors import NotReady
from vidence.common.tracks.descriptors import TRACK, decode_request
from vidence.gateway.catalog import changes, codebooks, jobs, reindexing
from vidence.gateway.context import Library
from vidence.gateway.ingest.dispatcher import Ingest
from vidence.gateway.log_consumer import follow
from vidence.internal.v1.decoder_pb2 import LearnCodebooksRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.v1.marks_pb2 import AddDescriptorsResponse
from vidence.v1.video_pb2 import STATE_SEARCHABLE

_SAMPLE_VIDEOS = 100
_SAMPLE_MICROSHOTS = 200


def add_all(
    library: Library, ingest: Ingest, is_active: Callable[[], bool], *, relearn: bool
) -> Iterator[AddDescriptorsResponse]:
    """Queue the jobs, and report on each as it ends."""
    with library.catalog.reading() as connection:
        reindexing.check_none(connection)
    if relearn or not library.catalog.head().codebooks:
        _learn(library, replace=relearn)
    with library.catalog.writing() as connection:
        head, waiting = changes.library_row(connection), codebooks.queue_undescribed(connection)
    step = partial(AddDescriptorsResponse, total=(total := len(waiting)), codebooks=head.codebooks)
    ingest.start()
    yield step()
    read = partial(changes.read_changes, confined_to={})
    for page, _ in follow(library, read, head.cursor, lambda: bool(waiting) and is_active()):
        for change in page:
            if change.video_id in waiting and not (video := change.video).indexing:
                waiting.remove(change.video_id)
                track = video.tracks[TRACK.name]
                error = "" if track.state == STATE_SEARCHABLE else track.error or video.error
                yield step(done=total - len(waiting), problem=error and f"{video.name}: {error}")


def _learn(library: Library, *, replace: bool) -> None:
    with library.catalog.reading() as connection:
        sample = jobs.sample(connection, _SAMPLE_VIDEOS)
    if not sample:
        raise NotReady("The library has no searchable video yet: add some with 'vidence index FOLDER'.")
    request, each = LearnCodebooksRequest(), _SAMPLE_MICROSHOTS // len(sample)
    for video, source in sample:
        spans = library.runtime.records.load(video.record).microshots.spans_seconds
        # Neighbouring microshots need only one seek.
        request.sample.append(decode_request(source, spans[max(0, len(spans) - each) // 2 :][:each]))
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    version = decoder.call(lambda stub: stub.LearnCodebooks, request).version
    with library.catalog.writing() as connection:
        if replace or not changes.library_row(connection).codebooks:
            codebooks.replace(connection, version)
    library.collect_garbage()
