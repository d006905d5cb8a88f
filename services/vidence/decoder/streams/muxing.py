"""Copies a stream's packets into a fragmented MP4, whose bytes can be taken as they come."""

import math
from typing import Any

import av
from av.container import InputContainer

_FRAGMENT_SECONDS = 0.25
# The container for each kind of sound that can be copied. Only QuickTime's holds the usual G.711.
_CONTAINERS = {
    "aac": "mp4",
    "opus": "mp4",
    "mp3": "mp4",
    "pcm_alaw": "mov",
    "pcm_mulaw": "mov",
    "pcm_s16be": "mov",
}
_OPTIONS = {
    "movflags": "empty_moov+default_base_moof+skip_trailer",
    "frag_duration": str(round(_FRAGMENT_SECONDS * 1e6)),
    "flush_packets": "1",
    # Sound that stops must not hold the picture back.
    "max_interleave_delta": "100000",
}


class Muxer:
    """Its clock starts at zero with the first packet, which must be an I-frame."""

    def __init__(self, source: InputContainer, first_seconds: float) -> None:
        self._first_seconds = first_seconds
        self._written = bytearray()
        video = source.streams.video[0]
        sounds = [it for it in source.streams.audio if it.codec_context and _codec_of(it) in _CONTAINERS][:1]
        kind = _CONTAINERS[_codec_of(sounds[0])] if sounds else "mp4"
        self._output = av.open(self, "w", kind, container_options=_OPTIONS)
        self._tracks = {it.index: self._output.add_stream_from_template(it) for it in (video, *sounds)}
        self._last_ticks = dict.fromkeys(self._tracks, -1)
        self._video_index = video.index
        self._seconds = self._frame_seconds = 0.0
        # How far the bytes that have been written reach.
        self.written_seconds = 0.0
        self._output.start_encoding()

    def write(self, data: bytes) -> int:
        """FFmpeg calls this."""
        self._written += data
        self.written_seconds = self._seconds
        return len(data)

    @property
    def waiting_bytes(self) -> int:
        return len(self._written)

    def take(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data

    def add(self, packet: "av.Packet[Any]", decode_seconds: float, show_seconds: float) -> None:
        """The packet itself is left as it is."""
        index, tick = packet.stream.index, packet.stream.time_base
        seconds = decode_seconds - self._first_seconds
        if index not in self._tracks or seconds < 0:
            return
        if index == self._video_index:
            self._frame_seconds, self._seconds = max(0, seconds - self._seconds), max(seconds, self._seconds)
        copy = av.Packet(memoryview(packet))
        copy.stream, copy.time_base, copy.is_keyframe = self._tracks[index], tick, packet.is_keyframe
        # MP4 needs decoding times that rise, which cameras do not always keep to.
        copy.dts = self._last_ticks[index] = max(round(seconds / tick), self._last_ticks[index] + 1)
        copy.pts = max(round((show_seconds - self._first_seconds) / tick), copy.dts)
        copy.duration = packet.duration or math.ceil(self._frame_seconds / tick) * (
            index == self._video_index
        )
        self._output.mux(copy)

    def close(self) -> None:
        self._seconds += self._frame_seconds
        self._output.close()


def _codec_of(stream: av.AudioStream) -> str:
    return str(stream.codec_context.codec.canonical_name)
