"""Puts a video's record together."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from vidence.common.tracks.records import Concepts, Detections, Microshots, Record, Timeline, top_concepts
from vidence.encoder.sparse_top_k import count_concepts, normalise, pyramid


def encode(timeline: Timeline, batches: Iterable[Detections], earlier: Record | None = None) -> Record:
    """Build a record. Only one batch's scores over the whole vocabulary are in memory at a time.

    A recording that grows has its first microshots in an `earlier` record, and gets no pyramid.
    """
    embeddings, concepts, scores, regions = [], [], [], []
    if earlier:
        embeddings.append(earlier.microshots.embeddings)
        concepts.append(earlier.concepts.frame_concepts)
        scores.append(earlier.concepts.frame_scores)
    for batch in batches:
        top = top_concepts(batch.concept_scores)
        embeddings.append(batch.embeddings)
        concepts.append(top)
        regions.append(batch.region_concepts)
        scores.append(np.take_along_axis(batch.concept_scores, top, axis=1))
    frame_concepts = np.concatenate(concepts)
    weights = normalise(count_concepts(frame_concepts, timeline.weights_seconds, frame_concepts.max() + 1))
    present = np.flatnonzero(weights).astype(np.int32)
    tracks = {}
    if not earlier and all(map(len, regions)):
        tracks["pyramid"] = pyramid(np.concatenate(regions), timeline.weights_seconds).arrays()
    return Record(
        Microshots(**dataclasses.asdict(timeline), embeddings=np.concatenate(embeddings)),
        Concepts(frame_concepts, np.concatenate(scores), present, weights[present].astype(np.float32)),
        tracks,
    )
