"""Reads the picture's records out, for a notebook."""

from collections.abc import Iterator

from vidence.common.errors import Damaged, NotReady
from vidence.common.similarity import dequantised, quantised, unit
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import lookup
from vidence.gateway.context import Library
from vidence.v1.library_pb2 import ExportFeaturesResponse, Selection, VideoFeatures
from vidence.v1.video_pb2 import Video

_VIDEOS_AT_ONCE = 64
# With embeddings of 768 numbers, a message stays under gRPC's usual 4 MiB.
_ROWS_AT_ONCE = 500


def export(library: Library, selection: Selection) -> Iterator[ExportFeaturesResponse]:
    head, model = library.head(), library.model()
    with library.catalog.reading() as connection:
        keys = lookup.keys_where(connection, lookup.selected(connection, selection))
    response, rows = ExportFeaturesResponse(model=head.model, concepts=model.concepts), 0
    for start in range(0, len(keys), _VIDEOS_AT_ONCE):
        with library.catalog.reading() as connection:
            indexed = lookup.indexed_rows(connection, keys[start : start + _VIDEOS_AT_ONCE])
            layers = {it.key: lookup.picture_layers(it) for it in indexed}
            videos = lookup.read_videos(connection, layers)
        if library.head().vocabulary != head.vocabulary:
            raise NotReady("The library has been reindexed meanwhile: export it again.")
        for video, record in zip(
            videos.values(), library.runtime.records.load_all([layers[key] for key in videos]), strict=True
        ):
            if isinstance(record, Damaged):
                raise Damaged(f"The record of {video.name} cannot be read: run 'vidence doctor'.")
            for part in _parts(video, record):
                response.videos.append(part)
                if (rows := rows + len(part.seconds)) >= _ROWS_AT_ONCE:
                    yield response
                    response, rows = ExportFeaturesResponse(), 0
    yield response


def _parts(video: Video, record: Record) -> Iterator[VideoFeatures]:
    microshots, concepts = record.microshots, record.concepts
    for start in range(0, len(microshots.key_seconds), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield VideoFeatures(
            video=video,
            seconds=microshots.key_seconds[rows].tolist(),
            start_seconds=microshots.spans_seconds[rows, 0].tolist(),
            end_seconds=microshots.spans_seconds[rows, 1].tolist(),
            # Rounded as in the index, so that cosines are those of a search.
            embeddings=unit(dequantised(quantised(microshots.embeddings[rows]))).astype("<f4").tobytes(),
            top_concepts=concepts.frame_concepts[rows].ravel().tolist(),
            top_scores=concepts.frame_scores[rows].ravel().tolist(),
        )
