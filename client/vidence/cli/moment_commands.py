"""`moments`, `clip` and `timeline`."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import SOME_FAILED, describe_moment, label_of_hit, percent, print_json, say, warn
from vidence.cli.query_options import Event, MinProbability, Subject
from vidence.client import Client, Example, Filter
from vidence.client.moment_calls import timeline_format, wire_spans
from vidence.common.errors import InvalidInput, NotFound, NotReady
from vidence.common.sources.typed_files import decode_text
from vidence.common.sources.walk import is_media

_NAME_CHARACTERS = 50

Span = tuple[str, float, float]
Spans = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="X@START-END",
        help="Default: the --json output of 'moments', 'search' or 'events follow', from standard input.",
        show_default=False,
    ),
]
Pad = Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Add this before and after.")]


def moments(
    place: Place,
    where: Filter,
    subject: Subject,
    event: Event = "",
    video: Annotated[str | None, typer.Option("--in", metavar="X", help="Only in this video.")] = None,
    min_probability: MinProbability = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many moments to show. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """List every likely moment of an event, in one video or across the library."""
    with place.connect() as client:
        found = client.moments(
            subject.text(),
            **subject.arguments(),
            event=event,
            where=where,
            video=video,
            min_probability=min_probability,
            limit=limit,
        )
    for note in found.notes:
        warn(note)
    if not found:
        warn("No moment is probable enough. A lower --min-probability shows guesses.")
    for moment in found:
        if as_json:
            print_json(moment)
        else:
            say(f"{percent(moment.probability):>4}  {label_of_hit(moment)}  {describe_moment(moment)}")


def clip(
    place: Place,
    spans: Spans = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="A folder, or an .mp4 file in which the moments are joined.")
    ] = Path(),
    pad: Pad = 0,
) -> None:
    """Cut moments out as MP4 files, or join them in one."""
    wanted, to_file = _padded(spans, pad), out.suffix.lower() == ".mp4"
    if to_file:
        wanted = list(wanted)
        if len(wanted) > 1:
            with place.connect() as client:
                client.reel([Example(*it) for it in wanted], out)
            say(str(out))
            return
    elif out.is_file() or (is_media(bytes(out)) and not out.is_dir()):
        raise InvalidInput(f"--out must be a folder or an .mp4 file, and {out} is neither.")
    failed = False
    with place.connect() as client:
        for video, start, end in wanted:
            try:
                say(str(_cut(client, (video, start, end), out, to_file)))
            except (InvalidInput, NotFound, NotReady) as error:
                warn(f"{video}@{start:g}-{end:g}: {error}")
                failed = True
            sys.stdout.flush()
    if failed:
        raise typer.Exit(SOME_FAILED)


def timeline(
    place: Place,
    out: Annotated[Path, typer.Option("--out", "-o", help="A new .otio, .xml, .edl or .csv file.")],
    spans: Spans = None,
    pad: Pad = 0,
) -> None:
    """Write moments as a timeline for an editing program, which points at the original files."""
    timeline_format(out)  # before any wait for standard input
    wanted = [Example(*it) for it in _padded(spans, pad)]
    with place.connect() as client:
        for note in client.timeline(wanted, out):
            warn(note)
    say(str(out))


def _padded(spans: list[str] | None, pad: float) -> Iterable[Span]:
    if not spans and sys.stdin.isatty():
        raise InvalidInput("Name a span as X@10-20, or pipe in the output of 'vidence moments --json'.")
    given = list(map(_typed, spans)) if spans else _piped()
    return ((video, max(0, start - pad), end + pad) for video, start, end in given)


def _cut(client: Client, span: Span, out: Path, to_file: bool) -> Path:
    if not to_file:
        video, (_, start, end) = client.get(span[0]), span
        stem = re.sub(r"[^\w-]+", "_", Path(video.name).stem)[:_NAME_CHARACTERS].strip("-_") or "clip"
        # The hash parts videos of one name, and makes a file that is there already this very clip.
        out /= f"{stem}-{video.content_hash[:8]}-{start:.2f}-{end:.2f}.mp4"
    if to_file or not out.exists():
        client.clip(*span, out)
    return out


def _typed(text: str) -> Span:
    [span] = wire_spans([text])
    return span.video, span.start_seconds, span.end_seconds


def _piped() -> Iterator[Span]:
    """Line by line, so that it keeps up with 'events follow'."""
    for number, data in enumerate(sys.stdin.buffer, 1):
        if line := decode_text(data, "Standard input").strip():
            try:
                found = json.loads(line)
                for moment in found.get("moments", [found]):
                    yield str(found["video_id"]), float(moment["start_seconds"]), float(moment["end_seconds"])
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise InvalidInput(
                    f"Line {number} of standard input is not a moment: pipe in the output of --json."
                ) from None
