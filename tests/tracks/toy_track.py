"""A whole track in one file: the mean colour of the video's key frames."""

import numpy as np

from vidence.common.tracks.records import KeyFrames
from vidence.common.tracks.track import Spans, Track
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.v1.video_pb2 import QUALITY_FAST


def extract(runtime, job, record):
    request = DecodeRequest(source=job.source, quality=QUALITY_FAST, image_size=16)
    responses = runtime.peers.replicas("decoder", DecoderServiceStub).collect(lambda it: it.Decode, request)
    frames = [KeyFrames.from_bytes(it.key_frames).pixels for it in responses if it.key_frames]
    return {"colours": np.concatenate(frames).mean(axis=(1, 2))}


def retrieve(text, columns):
    """The words "channel 2" find the videos whose strongest channel that is."""
    found = np.flatnonzero(np.char.add("channel ", columns["mean_colour"].argmax(axis=1).astype(str)) == text)
    return Spans(found, *(np.full(len(found), it) for it in (0, np.inf, 8)))


TRACK = Track(
    name="colour",
    version=1,
    extract=extract,
    columns={"mean_colour": np.zeros((0, 3), np.float32)},
    rows={"ranker": lambda layer, record: {"mean_colour": layer["colours"].mean(axis=0)[None]}},
    retriever=retrieve,
    automatic=True,
)
