"""One video file to the hand-made descriptors of some of its microshots."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import IO

import cv2
import numpy as np

from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS
from vidence.decoder import stills
from vidence.decoder.container import open_video
from vidence.decoder.handmade.codebooks import roots, soft_histogram
from vidence.decoder.handmade.dense_sift import dense_sift
from vidence.decoder.handmade.flow import flow_histogram
from vidence.decoder.handmade.trajectories import trajectories
from vidence.decoder.heartbeat import heartbeat
from vidence.decoder.pictures import Pictures
from vidence.decoder.playback import Playback
from vidence.decoder.source_files import check_unchanged, open_source
from vidence.internal.v1.decoder_pb2 import Decoded, DecodeRequest, DecodeResponse, Span

_SIDE = 128
_FRAMES_PER_SECOND = 15


def describe(request: DecodeRequest, send: Callable[[DecodeResponse], None]) -> None:
    codebooks = view_arrays(request.description.codebooks) if request.description.codebooks else None
    with open_source(request.source.file) as file:
        for frames in microshot_frames(file, request.description.spans, heartbeat(send)):
            check_unchanged(file, request.source.file)
            arrays = features = local_features(frames)
            if codebooks:
                counts = {
                    name: soft_histogram(found, codebooks[name].astype(np.float32), DESCRIPTOR_WIDTHS[name])
                    for name, found in features.items()
                }
                arrays = {name: roots(it) for name, it in (counts | {"flow": flow_histogram(frames)}).items()}
            send(
                DecodeResponse(
                    described=dump_arrays({name: it.astype(np.float16) for name, it in arrays.items()})
                )
            )
    send(DecodeResponse(decoded=Decoded()))


def local_features(frames: Sequence[Array]) -> dict[str, Array]:
    hog, mbh = trajectories(frames)
    return {"sift": roots(dense_sift(frames[len(frames) // 2])), "hog": roots(hog), "mbh": roots(mbh)}


def microshot_frames(
    file: IO[bytes], spans: Sequence[Span], report: Callable[[], None]
) -> Iterator[list[Array]]:
    """Yield each span's grey frames, at one rate whatever the video's own. The spans ascend."""
    if stills.is_still(file):
        yield from [[cv2.cvtColor(stills.read_still(file, _SIDE)[0], cv2.COLOR_RGB2GRAY)]] * len(spans)
        return
    waiting = deque((_ticks(span), list[Array]()) for span in spans)
    with open_video(file) as (container, stream):
        shown_frames = Playback(container, stream, 1, report).frames(spans[0].start_seconds, every_frame=True)
        first = next(shown_frames)
        pictures = Pictures(first.frame, stream.sample_aspect_ratio)

        def grey() -> Array:
            return cv2.cvtColor(pictures.of(shown.frame, _SIDE, _SIDE), cv2.COLOR_RGB2GRAY)

        for shown in chain([first], shown_frames):
            for ticks, frames in waiting:
                if ticks[0] >= shown.end_seconds:
                    break
                if due := int(np.searchsorted(ticks, shown.end_seconds)) - len(frames):
                    frames += [grey()] * due
            while waiting and len(waiting[0][0]) == len(waiting[0][1]):
                yield waiting.popleft()[1]
            if not waiting:
                return
        yield from (frames or [grey()] for _, frames in waiting)


def _ticks(span: Span) -> Array:
    count = max(1, math.floor((span.end_seconds - span.start_seconds) * _FRAMES_PER_SECOND))
    # A little late, so that a tick never falls on the boundary between two frames.
    return span.start_seconds + (np.arange(count) + 0.25) / _FRAMES_PER_SECOND
