"""One video file to its key frames, its timeline and its facts."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common.errors import InvalidInput
from vidence.common.machine import usable_cores
from vidence.common.tracks.records import MICROSHOT_SECONDS, KeyFrames
from vidence.decoder import stills
from vidence.decoder.container import open_video
from vidence.decoder.dates import file_dates
from vidence.decoder.framing import framed
from vidence.decoder.heartbeat import heartbeat
from vidence.decoder.microshots import Candidate, Cutter
from vidence.decoder.parts import Part
from vidence.decoder.pictures import Pictures
from vidence.decoder.playback import Playback
from vidence.decoder.selection import BUDGETS, Budget
from vidence.decoder.source_files import check_unchanged, open_source
from vidence.internal.v1.decoder_pb2 import Decoded, DecodeRequest, DecodeResponse
from vidence.internal.v1.media_pb2 import Facts

_KEY_FRAMES_PER_BATCH = 16
_720P_PIXELS = 1280 * 720
# Small files of small frames are over too soon to leave a core idle, so each gets one thread.
_THREADED_FROM_BYTES = 100 * 2**20
# FFmpeg gains nothing from more threads. Each holds frames, so larger frames get fewer: eight for 4K.
_MAX_THREADS, _PIXELS_IN_THREADS = 16, 2**26


def decode(request: DecodeRequest, send: Callable[[DecodeResponse], None]) -> None:
    """Raises InvalidInput if the file cannot be read, or the part asked for is not in it."""
    with open_source(request.source.file) as file:
        size_bytes = file.seek(0, os.SEEK_END)
        file.seek(0)
        if not size_bytes:
            raise InvalidInput("The file is empty.")
        if stills.is_still(file):
            for response in _still_responses(file, request):
                send(response)
            return
        report = heartbeat(send, lambda: file.tell() / size_bytes)
        with open_video(file) as (container, stream):
            playback = Playback(container, stream, _threads(stream, size_bytes), report)
            for response in _responses(container, stream, playback, request):
                if response.HasField("decoded"):
                    response.decoded.facts.dates.CopyFrom(file_dates(file, container, stream))
                check_unchanged(file, request.source.file)
                send(response)


def _threads(stream: VideoStream, size_bytes: int) -> int:
    pixels = max(1, stream.width * stream.height)
    if pixels <= _720P_PIXELS and size_bytes < _THREADED_FROM_BYTES:
        return 1
    return max(1, min(usable_cores(), _MAX_THREADS, _PIXELS_IN_THREADS // pixels))


def _gaps_seconds(stream: VideoStream, budget: Budget) -> tuple[float, float]:
    """How much may go undecoded before an I-frame, and at the end. Decoding costs by the pixel."""
    pixels, (of_720p, of_larger) = stream.width * stream.height, budget.unseen_seconds
    between_looks = 0.5 / budget.candidates_per_second if stream.codec_context.codec.intra_only else 0
    if pixels > _720P_PIXELS:
        return max(between_looks, of_larger), min(of_larger, 0.99)
    return max(between_looks, of_720p if pixels == _720P_PIXELS else 0), 0


def _responses(
    container: InputContainer, stream: VideoStream, playback: Playback, request: DecodeRequest
) -> Iterator[DecodeResponse]:
    budget, side = BUDGETS[request.quality], request.image_size
    part = Part.of(request)
    if not (request.HasField("span") or request.HasField("mark_seconds")):
        playback.allow_gaps(*_gaps_seconds(stream, budget))
    frames = part.frames(playback)
    first = next(frames)
    pictures = Pictures(first.frame, stream.sample_aspect_ratio)
    candidates = (
        Candidate(framed(partial(pictures.of, shown.frame), side), shown.start_seconds, start, end)
        for shown, start, end in part.sample(chain([first], frames), budget.candidates_per_second)
    )
    cutter = Cutter(budget)
    key_frames = cutter.key_frames(candidates)
    while batch := list(islice(key_frames, _KEY_FRAMES_PER_BATCH)):
        yield DecodeResponse(key_frames=KeyFrames(np.stack(batch)).to_bytes())
    timeline = part.on_video_clock(cutter.timeline())
    facts = Facts(
        duration_seconds=round(float(timeline.run_bounds_seconds[-1]), 3),
        width=pictures.displayed_width,
        height=pictures.displayed_height,
        microshots=len(timeline.key_seconds),
        warning=playback.warning,
    )
    yield DecodeResponse(decoded=Decoded(facts=facts, timeline=timeline.to_bytes()))


def _still_responses(file: IO[bytes], request: DecodeRequest) -> Iterator[DecodeResponse]:
    if request.videos_only:
        raise InvalidInput("The file is a still image: it can be an example in a search, but is not indexed.")
    pixels, (width, height) = stills.read_still(file, request.image_size)
    cutter = Cutter(BUDGETS[request.quality])
    key_frames = list(cutter.key_frames(iter([Candidate(pixels, 0, 0, MICROSHOT_SECONDS)])))
    yield DecodeResponse(key_frames=KeyFrames(np.stack(key_frames)).to_bytes())
    facts = Facts(duration_seconds=MICROSHOT_SECONDS, width=width, height=height, microshots=1)
    yield DecodeResponse(decoded=Decoded(facts=facts, timeline=cutter.timeline().to_bytes()))
