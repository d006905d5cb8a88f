"""`transcript`."""

import html
from typing import Annotated, Literal

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import clock, print_json, say, warn
from vidence.client import Line
from vidence.common.escapes import plain


def transcript(
    place: Place,
    video: Annotated[str, typer.Argument(help="An id, a file name or a path.")],
    form: Annotated[Literal["text", "srt", "vtt"], typer.Option("--format", case_sensitive=False)] = "text",
    track: Annotated[
        Literal["speech", "text"], typer.Option(help="What is said, or what is written on screen.")
    ] = "speech",
    as_json: AsJson = False,
) -> None:
    """Print what is said in a video, as text, SRT or WebVTT."""
    with place.connect() as client:
        lines = client.transcript(video, track=track)
    if not lines:
        warn("Nothing is said in this video." if track == "speech" else "Nothing is written in this video.")
    if as_json or form == "text":
        for line in lines:
            print_json(line) if as_json else say(f"{clock(int(line.start_seconds)):>7}  {line.text}")
    else:
        print(_subtitles(lines, form), end="")


def _subtitles(lines: list[Line], form: str) -> str:
    from pysubs2 import SSAEvent, SSAFile  # slow to import

    file = SSAFile()
    for line in lines:
        # A player must not take what was said for markup. SRT has no escapes, so it gets look-alikes.
        text = html.escape(plain(line.text), quote=False) if form == "vtt" else plain(line.text)
        start, end = (round(1000 * it) for it in (line.start_seconds, line.end_seconds))
        file.append(SSAEvent(start, end, text.translate(str.maketrans("<>{}\\", "‹›❴❵⧵"))))  # noqa: RUF001
    return file.to_string(form)
