"""A video's subtitles, from the files beside it and from its container."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from html import unescape
from pathlib import Path

import av
import pysubs2
from av.container import InputContainer
from av.subtitles.subtitle import AssSubtitle

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.sources.subtitle_files import subtitles_in
from vidence.common.sources.typed_files import read_text
from vidence.common.sources.walk import printable
from vidence.common.tracks.lines import Line

_TEXT_CODECS = {"ass", "ssa", "srt", "subrip", "mov_text", "webvtt", "text"}
# WebVTT's marks of each word's time, which pysubs2 would take for the start of another cue.
_WORD_TIMES = re.compile(r"<[\d:.]+>")


def from_files(video: bytes, warn: Callable[[str], None]) -> Iterator[list[Line]]:
    for path in subtitles_in(os.path.dirname(video)).get(video, [])[: limits.SUBTITLE_SETS]:
        try:
            yield _of_file(path)
        except InvalidInput as error:
            warn(f"Subtitles were passed over. {error}")


def _of_file(path: bytes) -> list[Line]:
    name = printable(os.path.basename(path))
    if os.path.getsize(path) > limits.SUBTITLE_BYTES:
        raise InvalidInput(f"{name} is larger than the limit of {limits.SUBTITLE_BYTES // 2**20} MiB.")
    try:
        cues = pysubs2.SSAFile.from_string(_WORD_TIMES.sub("", read_text(Path(os.fsdecode(path)))))
    except (pysubs2.Pysubs2Error, ValueError, LookupError):
        raise InvalidInput(f"{name} is not SRT, WebVTT or ASS.") from None
    return _tidied(Line(it.start / 1000, it.end / 1000, unescape(it.plaintext)) for it in cues if it.is_text)


def from_container(container: InputContainer, on_packet: Callable[[], None]) -> Iterator[list[Line]]:
    """Forced subtitles are left out, since they cover only what is said in another language."""
    streams = [
        it
        for it in container.streams.subtitles
        if it.codec_context and it.name in _TEXT_CODECS and not it.disposition & av.stream.Disposition.forced
    ]
    streams.sort(key=lambda it: not it.disposition & av.stream.Disposition.default)
    found: dict[int, list[Line]] = {it.index: [] for it in streams[: limits.SUBTITLE_SETS]}
    origin = (container.start_time or 0) / av.time_base
    with suppress(av.FFmpegError, IndexError):
        for packet in container.demux() if found else ():
            on_packet()
            if packet.stream_index in found and packet.pts is not None and packet.time_base:
                start, seconds = (float(it * packet.time_base) for it in (packet.pts, packet.duration or 0))
                with suppress(av.FFmpegError):
                    text = b"\n".join(it.dialogue for it in packet.decode() if isinstance(it, AssSubtitle))
                    line = Line(start - origin, start - origin + seconds, text.decode(errors="replace"))
                    found[packet.stream_index].append(line)
    return map(_tidied, found.values())


def _tidied(cues: Iterable[Line]) -> list[Line]:
    """Captions that roll show each row in two cues, and it is said only once."""
    lines, before = [], Line(0, -1, "")
    for cue in sorted(cues, key=lambda it: it.start_seconds):
        rows = [row for it in cue.text.splitlines() if (row := it.strip())]
        if rows and before.text == rows[0] and cue.start_seconds <= before.end_seconds:
            lines.append(cue._replace(text=" ".join(rows[1:])))
        else:
            lines.append(Line(max(0, cue.start_seconds), max(0, *cue[:2]), " ".join(rows)))
        before = cue._replace(text=rows[-1] if rows else "")
    return lines
