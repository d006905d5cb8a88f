"""Gives examples their hand-made descriptors, in a search whose settings name one."""

import dataclasses

import numpy as np

from vidence.common.errors import InvalidInput, NotFound, NotReady
from vidence.common.storage import blob_keys
from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS, TRACK, describe
from vidence.common.tracks.records import Layer, Microshots
from vidence.gateway.catalog import changes, codebooks, jobs, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.search import excerpts
from vidence.gateway.search.query import Footage, Page, Route, SearchQuery
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.ranker_pb2 import Rank

# Of all examples together, whose descriptors then fit in one message.
_MAX_MICROSHOTS = 1_500


def route(then: Route) -> Route:
    def page(query: SearchQuery, after: Rank | None, size: int) -> Page:
        if DESCRIPTOR_WIDTHS.keys().isdisjoint(query.settings.get("descriptor", "").split("+")):
            return then(query, after, size)
        with query.library.catalog.reading() as connection:
            version = changes.library_row(connection).codebooks
            described, lacking = codebooks.coverage(connection, lookup.visible())
        if not described:
            raise NotReady("The library has no hand-made descriptors: add them with 'vidence describe'.")
        most = max(1, _MAX_MICROSHOTS // (len(query.like) + len(query.unlike)))
        like, unlike = (
            [_described(query.library, it, version, most) for it in side]
            for side in (query.like, query.unlike)
        )
        found = then(dataclasses.replace(query, like=like, unlike=unlike), after, size)
        note = f"{lacking:,} videos lack the hand-made descriptors: run 'vidence describe'."
        return dataclasses.replace(found, notes=[note, *found.notes]) if lacking else found

    return page


def _described(library: Library, footage: Footage, version: str, max_microshots: int) -> Footage:
    record = excerpts.thinned(footage.record, max_microshots)
    source, found = Source(blob=blob_keys.upload(footage.source)), None
    if footage.video_key:
        with library.catalog.reading() as connection:
            video = jobs.find_video(connection, footage.video_key)
            if video is None or not video.record:
                raise NotFound(f"The example {footage.label} has just been deleted.")
            source = jobs.source_of(connection, video.key, video.upload)
        found = _stored(library, video, record.microshots)
    try:
        found = found or describe(library.runtime, source, record, version)
    except InvalidInput as error:
        raise InvalidInput(f"The example {footage.label} cannot be used. {error}") from None
    return dataclasses.replace(
        footage, record=dataclasses.replace(record, tracks={**record.tracks, TRACK.name: found})
    )


def _stored(library: Library, video: AnyRow, wanted: Microshots) -> Layer | None:
    whole = library.runtime.records.load(video.record)
    rows = np.flatnonzero(np.isin(whole.microshots.key_seconds, wanted.key_seconds))
    if TRACK.name not in whole.tracks or len(rows) != len(wanted.key_seconds):
        return None
    return {name: values[rows] for name, values in whole.tracks[TRACK.name].items()}
