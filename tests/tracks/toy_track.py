"""A whole track in one file: the mean colour of the video's key frames."""

import numpy as np

from vidence.common.tracks.records import KeyFrames
from vidence.common.tracks.track import Span, Track
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.v1.video_pb2 import QUALITY_FAST


def extract(runtime, job, record):
    request = DecodeRequest(source=job.source, quality=QUALITY_FAST, image_size=16)
    responses = runtime.peers.replicas("decoder", DecoderServiceStub).collect(lambda it: it.Decode, request)
    frames = [KeyFrames.from_bytes(it.key_frames).pixels for it in responses if it.key_frames]
    return {"colours": np.concatenate(frames).mean(axis=(1, 2))}


def retrieve(question, columns, videos):
    """The words "channel 2" find the videos whose strongest channel that is."""
    for video in videos:
        if any(question.words == f"channel {it.argmax()}" for it in columns.rows("mean_colour", video)):
            yield Span(video, 0, np.inf, 8)


TRACK = Track(
    name="colour",
    version=1,
    extract=extract,
    columns={"mean_colour": np.zeros((0, 3), np.float32)},
    rows={"ranker": lambda layer, record: {"mean_colour": layer["colours"].mean(axis=0)[None]}},
    retriever=retrieve,
    automatic=True,
)
