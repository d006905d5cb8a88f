"""What is written on screen."""

from collections.abc import Iterator

from vidence.common.runtime.context import Runtime
from vidence.common.tracks import material
from vidence.common.tracks.lines import Lines, track_of_lines
from vidence.common.tracks.records import KeyFrames
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.decoder_pb2 import DecodeResponse, Material
from vidence.internal.v1.detector_pb2 import ReadTextRequest
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

# A caption of two seconds is then in at least one frame, even if it fades in and out.
_FRAMES_EVERY_SECONDS = 1.7


def _lines(runtime: Runtime, job: Job) -> Lines:
    from vidence.common.tracks.screen import Screen  # slow to import

    detector = runtime.peers.replicas("detector", DetectorServiceStub)

    def read(responses: Iterator[DecodeResponse]) -> Lines:
        screen, duration_seconds = Screen(), 0.0
        for response in responses:
            duration_seconds = response.decoded.facts.duration_seconds
            if pixels := response.frame.pixels:
                region = screen.show(KeyFrames.from_bytes(pixels).pixels[0], response.frame.seconds)
                if region:
                    request = ReadTextRequest(frame=pixels, region=region, known=screen.known())
                    screen.note(detector.call(lambda stub: stub.ReadText, request).lines)
        return Lines.of([screen.lines(duration_seconds)])

    return material.decoded(runtime, job, Material(frames_every_seconds=_FRAMES_EVERY_SECONDS), read)


TRACK = track_of_lines("text", _lines, spoken=False)
