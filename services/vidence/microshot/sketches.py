"""Short codes of microshots, whose products are about those of their embeddings."""

import functools
from collections.abc import Sequence

import numpy as np

from vidence.common.index.neighbours import take
from vidence.common.index.segment import Segment
from vidence.common.similarity import dequantised, unit
from vidence.common.storage.arrays import Array, dump_arrays
from vidence.internal.v1.microshot_pb2 import SketchRequest, SketchResponse
from vidence.microshot.columns import EMBEDDING

_CODE_LENGTH = 128
# No number of a code of unit length is likely to pass 127 at this scale.
_SCALE = 320
_ROWS_PER_ANSWER = 200_000
_BLOCK_ROWS = 4_096


@functools.cache
def _directions(dimensions: int) -> Array:
    """(D, code length), at right angles and the same on every shard."""
    drawn = np.random.default_rng(0).standard_normal((dimensions, min(dimensions, _CODE_LENGTH)))
    return np.linalg.qr(drawn)[0].astype(np.float32)


def codes_of(embeddings: Array) -> Array:
    projected = unit(embeddings.astype(np.float32) @ _directions(embeddings.shape[1]))
    codes: Array = np.rint(_SCALE * projected).clip(-127, 127).astype(np.int8)
    return codes


def sketch(segments: Sequence[Segment], request: SketchRequest) -> SketchResponse:
    waiting = [np.flatnonzero(it.within(request.scope) & (it["keys"] > request.after_key)) for it in segments]
    owners = [
        np.repeat(it["keys"][videos], np.diff(it.offsets(EMBEDDING))[videos])
        for it, videos in zip(segments, waiting, strict=True)
    ]
    every = np.sort(np.concatenate([np.zeros(0, np.int64), *owners]))
    if not len(every):
        return SketchResponse()
    last, keys, codes = every[:_ROWS_PER_ANSWER][-1], [], []
    for segment, videos, own in zip(segments, waiting, owners, strict=True):
        rows = segment.row_numbers(EMBEDDING, videos[segment["keys"][videos] <= last])
        keys.append(own[own <= last])
        codes += [
            codes_of(dequantised(take(segment[EMBEDDING], rows[at : at + _BLOCK_ROWS])))
            for at in range(0, len(rows), _BLOCK_ROWS)
        ]
    order = np.argsort(np.concatenate(keys), kind="stable")
    arrays = {"keys": np.concatenate(keys)[order], "codes": np.concatenate(codes)[order]}
    return SketchResponse(sketches=dump_arrays(arrays), has_more=bool(last < every[-1]))
