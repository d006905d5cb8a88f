"""Brings the dates of videos that are indexed already up to date, without indexing them again."""

from collections.abc import Iterator, Sequence

from vidence.common.errors import Unavailable, VidenceError
from vidence.gateway.catalog import dates, jobs
from vidence.gateway.context import Library
from vidence.gateway.ingest.sources import Sources
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.media_pb2 import FileDates
from vidence.internal.v1.rendition_pb2 import Rendition


def by_sidecars(library: Library, sources: Sources, paths: Sequence[bytes], *, again: bool) -> Iterator[int]:
    """Yield the key of each video that gets another date. `again` rereads sidecars that have given one."""
    with library.catalog.reading() as connection:
        keys = dates.open_to_sidecars(connection, paths, again=again)
    found = {key: date for path, key in keys.items() if (date := sources.sidecar_date(path))}
    if found:
        with library.catalog.writing() as connection:
            changed = [key for key in found if dates.revise(connection, key, dates.in_sidecar(found[key]))]
        yield from changed


def by_files(library: Library, sources: Sources) -> Iterator[int]:
    """Likewise for the videos that an earlier release has indexed. What cannot be read now waits."""
    decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
    with library.catalog.reading() as connection:
        unread = dates.unread(connection, sources.paths)
    for video in unread:
        with library.catalog.reading() as connection:
            source = jobs.source_of(connection, video.key, video.upload)
        request = DecodeRequest(source=source, rendition=Rendition(kind=Rendition.KIND_DATES))
        try:
            data = b"".join(it.rendered for it in decoder.collect(lambda stub: stub.Decode, request))
        except Unavailable:
            return
        except VidenceError:
            continue
        with library.catalog.writing() as connection:
            changed = dates.revise(connection, video.key, dates.in_file(FileDates.FromString(data)))
        if changed:
            yield video.key
