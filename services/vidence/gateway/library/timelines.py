"""Writes cuts as the files that editing programs import."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from vidence.common.errors import NotReady
from vidence.common.escapes import plain
from vidence.common.sources.typed_files import spreadsheet_cell
from vidence.common.sources.walk import printable
from vidence.common.timestamps import clock_time
from vidence.gateway.library.cuts import Cut
from vidence.gateway.library.timecode import Clock
from vidence.v1 import media_pb2 as api

_SEQUENCE_RATES = {*map(Fraction, (24, 25, 30, 50, 60)), *(Fraction(1000 * it, 1001) for it in (24, 30, 60))}
_DEFAULT_RATE = Fraction(30)


def _sequence_clock(cuts: Sequence[Cut]) -> Clock:
    """That of most cuts, among those that editing programs know."""
    clocks = Counter(Clock(it.source.clock.rate, it.source.clock.drops_frames) for it in cuts)
    return next((it for it, _ in clocks.most_common() if it.rate in _SEQUENCE_RATES), Clock(_DEFAULT_RATE))


def _opentimelineio() -> Any:
    try:
        import opentimelineio  # slow to import
    except ImportError:
        raise NotReady("OpenTimelineIO has no build for this Python: write an EDL or a CSV file.") from None
    return opentimelineio


def _timeline(name: str, cuts: Sequence[Cut], clock_of: Callable[[Cut], Clock]) -> Any:
    otio, sequence, shown = _opentimelineio(), _sequence_clock(cuts), cuts[0].source.video

    def frames(first: int, count: int, clock: Clock) -> Any:
        return otio.opentime.TimeRange(
            *(otio.opentime.RationalTime(it, float(clock.rate)) for it in (first, count))
        )

    def described(clock: Clock, **media: object) -> dict[str, object]:
        """What Final Cut XML holds beside the times."""
        return {
            "fcp_xml": {"timecode": {"displayformat": "DF" if clock.drops_frames else "NDF"}, "media": media}
        }

    picture, sound = (otio.schema.Track(name=kind, kind=kind) for kind in ("Video", "Audio"))
    for cut in cuts:
        source, clock = cut.source, clock_of(cut)
        used, video = cut.frames(clock.rate), source.video
        media: dict[str, object] = {
            "video": {"samplecharacteristics": {"width": video.width, "height": video.height}}
        }
        if source.sound_channels:
            media["audio"] = {"channelcount": source.sound_channels}
        whole = frames(clock.first_frame, max(used.stop, round(video.duration_seconds * clock.rate)), clock)
        span = frames(clock.first_frame + used.start, len(used), clock)
        clip = otio.schema.Clip(
            plain(video.name),
            otio.schema.ExternalReference(source.url, whole, described(clock, **media)),
            span,
        )
        picture.append(clip)
        sound.append(clip.clone() if source.sound_channels else otio.schema.Gap(source_range=span))
    size = {"samplecharacteristics": {"width": shown.width, "height": shown.height}}
    return otio.schema.Timeline(
        name,
        [picture, sound] if any(it.source.sound_channels for it in cuts) else [picture],
        otio.opentime.RationalTime(0, float(sequence.rate)),
        described(sequence, video={"format": size}),
    )


def _otio(name: str, cuts: Sequence[Cut]) -> str:
    timeline = _timeline(name, cuts, lambda cut: cut.source.clock)
    return str(_opentimelineio().adapters.write_to_string(timeline, "otio_json"))


def _xml(name: str, cuts: Sequence[Cut]) -> str:
    """The format has timecode only at the usual rates, so other footage is counted at the sequence's."""
    rate = _sequence_clock(cuts).rate
    timeline = _timeline(
        name,
        cuts,
        lambda cut: own if (own := cut.source.clock).rate in _SEQUENCE_RATES else own.at_rate(rate),
    )
    return str(_opentimelineio().adapters.write_to_string(timeline, "fcp_xml"))


def _laid_out(cuts: Sequence[Cut]) -> Iterator[tuple[Cut, list[str]]]:
    """Yield each cut with the timecodes of its start and end in the sequence."""
    sequence, at = _sequence_clock(cuts), 0
    for cut in cuts:
        yield cut, [sequence.label(at), sequence.label(at := at + len(cut.frames(sequence.rate)))]


def _source_labels(cut: Cut, clock: Clock) -> list[str]:
    used = cut.frames(clock.rate)
    return [clock.label(clock.first_frame + it) for it in (used.start, used.stop)]


def _edl(name: str, cuts: Sequence[Cut]) -> str:
    """OpenTimelineIO's writer takes all 29.97 footage for drop-frame, which shifts any other timecode."""
    sequence = _sequence_clock(cuts)

    def mode(clock: Clock) -> str:
        return f"FCM: {'DROP' if clock.drops_frames else 'NON-DROP'} FRAME"

    lines = [f"TITLE: {name}", latest := mode(sequence)]
    for number, (cut, record) in enumerate(_laid_out(cuts), 1):
        source, clock = cut.source, cut.source.clock.at_rate(sequence.rate)
        lines += ["", *[mode(clock)] * (mode(clock) != latest)]
        latest, tracks = mode(clock), "B" if source.sound_channels else "V"
        lines += [
            f"{number:03}  AX       {tracks:5} C        {' '.join(_source_labels(cut, clock) + record)}",
            f"* FROM CLIP NAME: {plain(source.video.name)}",
            f"* FROM CLIP: {plain(printable(source.path))}",
        ]
    return "\n".join([*lines, ""])


def _csv(name: str, cuts: Sequence[Cut]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(
        "number name path video_id start_seconds end_seconds frame_rate start_frame end_frame "
        "source_in source_out record_in record_out clock_time".split()
    )
    for number, (cut, record) in enumerate(_laid_out(cuts), 1):
        video, clock = cut.source.video, cut.source.clock
        names = (
            spreadsheet_cell(plain(it)) for it in (video.name, printable(cut.source.path), video.video_id)
        )
        used, when = cut.frames(clock.rate), clock_time(video, cut.start_seconds)
        times = (cut.start_seconds, cut.end_seconds, f"{float(clock.rate):.5g}", used.start, used.stop)
        writer.writerow(
            (number, *names, *times, *_source_labels(cut, clock), *record, when and when.ToJsonString())
        )
    return text.getvalue()


@dataclass(frozen=True)
class Format:
    write: Callable[[str, Sequence[Cut]], str]
    media_type: str = "text/plain"
    has_one_rate: bool = False


FORMATS = {
    api.TIMELINE_FORMAT_OTIO: Format(_otio, "application/json"),
    # Not as XML, which a browser would render.
    api.TIMELINE_FORMAT_XML: Format(_xml),
    api.TIMELINE_FORMAT_EDL: Format(_edl, has_one_rate=True),
    api.TIMELINE_FORMAT_CSV: Format(_csv, "text/csv"),
}


def notes_on(cuts: Sequence[Cut], form: Format) -> Iterator[str]:
    rate = _sequence_clock(cuts).rate
    if names := sorted({it.source.video.name for it in cuts if not it.source.is_on_disk}):
        listed = ", ".join(names[:10]) + ", …" * (len(names) > 10)
        yield f"Link these by hand, because they are uploads or lie in S3: {listed}"
    if form.has_one_rate and any(it.source.clock.rate != rate for it in cuts):
        yield f"An EDL has one frame rate, so all footage is counted at {float(rate):.5g} frames a second."
