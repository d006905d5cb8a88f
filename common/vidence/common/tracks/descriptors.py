"""The hand-made descriptors of each microshot, which the decoder computes with the library's codebooks.

Each is (N, width) float16: the square roots of a histogram, so of unit length, or zero if it is empty.
"""

import numpy as np

from vidence.common.runtime.context import Runtime
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.tracks.records import Layer, Record
from vidence.common.tracks.track import Track
from vidence.internal.v1.decoder_pb2 import DecodeRequest, Description, Span
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.media_pb2 import Source

DESCRIPTOR_WIDTHS = {"sift": 2_000, "hog": 5_000, "mbh": 5_000, "flow": 216}


def decode_request(source: Source, spans_seconds: Array, codebooks: str = "") -> DecodeRequest:
    spans = [Span(start_seconds=start, end_seconds=end) for start, end in spans_seconds.tolist()]
    return DecodeRequest(source=source, description=Description(spans=spans, version=codebooks))


def describe(runtime: Runtime, source: Source, record: Record, codebooks: str) -> Layer:
    request = decode_request(source, record.microshots.spans_seconds, codebooks)
    responses = runtime.peers.replicas("decoder", DecoderServiceStub).collect(lambda it: it.Decode, request)
    rows = [view_arrays(response.described) for response in responses if response.described]
    return {name: np.stack([row[name] for row in rows]) for name in DESCRIPTOR_WIDTHS}


def _mean_histograms(layer: Layer, record: Record) -> Layer:
    """Return one row of each. Square roots keep a few frequent words from deciding an intersection."""
    seconds = record.microshots.weights_seconds + 1e-6
    return {name: unit(np.sqrt(seconds @ np.square(it, dtype=float)))[None] for name, it in layer.items()}


TRACK = Track(
    name="descriptors",
    version=1,
    extract=lambda runtime, job, record: describe(runtime, job.source, record, job.codebooks),
    columns={name: np.zeros((0, width), np.float16) for name, width in DESCRIPTOR_WIDTHS.items()},
    rows={"ranker": _mean_histograms, "microshot": lambda layer, _: layer},
    follows_microshots=True,
)
