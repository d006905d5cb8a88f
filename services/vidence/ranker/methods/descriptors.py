"""The vectors that describe a video to an SVM. Each is sparse, and none has a negative value."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from scipy import sparse, special

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.index.columns import rows_of
from vidence.common.index.neighbours import take
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS
from vidence.common.tracks.pyramid import REGIONS
from vidence.ranker.blocks import widened

Vectors: TypeAlias = sparse.csr_array  # (videos, width) float32
Descriptor = Callable[[Segment, Array, Vocabulary], Vectors]


def stored(segment: Segment, videos: Array, indices: str, values: str, width: int) -> Vectors:
    """A descriptor that lies in two columns of the index."""
    rows, starts = rows_of(segment, indices, videos)
    own = take(segment[values], rows).astype(np.float32), take(segment[indices], rows)
    # With starts of a wider type, SciPy would widen the indices too.
    return Vectors((*own, starts.astype(np.int32)), (len(videos), width))


def _top_k(segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
    """Can (2015), Eq. 3.1 to 3.3, which the encoder has applied."""
    return stored(segment, videos, "video_concepts", "video_weights", len(vocabulary))


def _pooled(pool: Callable[[Array, Array], Array]) -> Descriptor:
    """Can (2015), Table 3.2. The scores that top-k discards are made again from the embeddings."""

    def describe(segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
        pooled = np.zeros((len(videos), len(vocabulary)), np.float32)
        concepts = widened(vocabulary.embeddings)
        # A product for each video, because one for all may round a row by where it lies.
        for row, video in zip(pooled, videos, strict=True):
            cosines = (concepts @ widened(segment.rows("embeddings", video)).T).T.astype(float, order="C")
            scores = special.softmax(vocabulary.logit_scale * cosines, axis=1)
            row[:] = pool(scores, segment.rows("seconds", video))
        return Vectors(pooled)

    return describe


def _pyramid(segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
    # The pyramid is not scored again, so it may hold own concepts that have since been removed.
    widest = REGIONS * (len(vocabulary) + limits.OWN_CONCEPTS)
    vectors = stored(segment, videos, "pyramid_bins", "pyramid_weights", widest)
    if not np.diff(vectors.indptr).all():
        raise NotReady(
            "The pyramid needs the regions of every video and example: set VIDENCE_REGIONS=1, index into "
            "a new library, and give whole videos, spans or images as examples."
        )
    return Vectors(vectors[:, : REGIONS * len(vocabulary)])


def _deep(segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
    """The mean embedding, with each dimension split into its positive and its negative part."""
    means = widened(segment["mean"][videos])
    dimensions = 2 * np.arange(means.shape[1], dtype=np.int32) + (means < 0)
    starts = means.shape[1] * np.arange(len(videos) + 1, dtype=np.int32)
    return Vectors((np.abs(means).ravel(), dimensions.ravel(), starts), (len(videos), 2 * means.shape[1]))


def _hand_made(name: str) -> Descriptor:
    def describe(segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
        rows, starts = rows_of(segment, name, videos)
        histograms = np.zeros((len(videos), DESCRIPTOR_WIDTHS[name]), np.float32)
        histograms[np.diff(starts) > 0] = segment[name][rows]
        return Vectors(histograms)

    return describe


DESCRIPTORS: dict[str, Descriptor] = {
    "top-k": _top_k,
    "average": _pooled(lambda scores, seconds: seconds @ scores / max(seconds.sum(), 1e-9)),
    "max": _pooled(lambda scores, seconds: scores.max(axis=0)),
    "pyramid": _pyramid,
    "deep": _deep,
    **{name: _hand_made(name) for name in DESCRIPTOR_WIDTHS},
}
# These have one dimension for each concept.
OF_CONCEPTS = {"top-k", "average", "max"}
# A smaller background keeps a sample of these within one message.
DENSE = {"average", "max", "pyramid", "deep", *DESCRIPTOR_WIDTHS}


def check(name: str) -> None:
    if name not in DESCRIPTORS:
        raise InvalidInput(f"'{name}' is no descriptor: choose from {', '.join(DESCRIPTORS)}.")


def describe(names: str, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Vectors:
    """Several names, joined by "+", are fused early: each is scaled to sum to 1, and they are joined."""
    parts = [DESCRIPTORS[name](segment, videos, vocabulary) for name in names.split("+")]
    if len(parts) == 1:
        return parts[0]
    scaled = [sparse.diags_array(1 / np.maximum(part.sum(axis=1), 1e-9)) @ part for part in parts]
    return Vectors(sparse.hstack(scaled, format="csr", dtype=np.float32).sorted_indices())


def to_arrays(vectors: Vectors) -> dict[str, Array]:
    indices, shape = vectors.indices.astype(np.int32), np.array(vectors.shape)
    return {"values": vectors.data, "indices": indices, "starts": vectors.indptr, "shape": shape}


def from_arrays(arrays: Mapping[str, Array]) -> Vectors:
    return Vectors((arrays["values"], arrays["indices"], arrays["starts"]), tuple(arrays["shape"]))
