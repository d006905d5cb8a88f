"""Calls the decoder in this process."""

import os
from dataclasses import dataclass

import cv2
import numpy as np

from vidence.common.tracks.records import KeyFrames, Timeline
from vidence.decoder.decode import decode
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.media_pb2 import Facts
from vidence.v1.video_pb2 import QUALITY_DEFAULT


@dataclass
class Result:
    pixels: np.ndarray
    timeline: Timeline
    facts: Facts

    def picture_at(self, seconds):
        run = np.searchsorted(self.timeline.run_bounds_seconds, seconds, side="right") - 1
        return self.pixels[self.timeline.run_microshots[run]]


def request_for(path, side=64, **options):
    source = {"file": {"path": os.fsencode(path)}}
    return DecodeRequest(source=source, quality=QUALITY_DEFAULT, image_size=side, **options)


def decoded(path, side=64, **options):
    responses = []
    decode(request_for(path, side, **options), responses.append)
    pixels = [KeyFrames.from_bytes(each.key_frames).pixels for each in responses if each.key_frames]
    last = responses[-1].decoded
    return Result(np.concatenate(pixels), Timeline.from_bytes(last.timeline), last.facts)


def difference(pixels, picture):
    """The mean difference in grey levels, after scaling `picture` to the size of `pixels`."""
    return np.abs(
        cv2.resize(picture, pixels.shape[1::-1], interpolation=cv2.INTER_AREA) - pixels.astype(float)
    ).mean()
