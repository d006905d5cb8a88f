"""`cameras add`, `list`, `show` and `remove`."""

import getpass
import shlex
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Annotated

import typer
from rich.filesize import decimal

from vidence.cli.options import AsJson, Place, parse_tags
from vidence.cli.output import percent, print_json, print_table, say, warn
from vidence.cli.retention_commands import KeepMatches, MaxSize, describe_length, describe_retention
from vidence.client import Camera
from vidence.common.limits import DEFAULT_KEEP_DAYS
from vidence.common.tags import CAMERA

Name = Annotated[str, typer.Argument(help="The camera's name.", show_default=False)]
# A frame is indexed in less.
_LAG_SHOWN_SECONDS = 5


def url_of(typed: str) -> str:
    """A secret on the command line stays in the shell's history, and shows in the list of processes."""
    if typed != "-":
        return typed
    return getpass.getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline()


def add(
    place: Place,
    name: Name,
    url: Annotated[
        str,
        typer.Argument(
            help="rtsp://USER:PASSWORD@HOST/PATH, rtsps://…, or - to read it from standard input.",
            show_default=False,
        ),
    ],
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help=f"Delete older footage. Default: {DEFAULT_KEEP_DAYS}d. Or: forever."
        ),
    ] = None,
    keep_matches: KeepMatches = None,
    max_size: MaxSize = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag its recordings.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Change the camera of this name.")] = False,
    check: Annotated[bool, typer.Option(help="Refuse a camera that cannot be played now.")] = True,
    trust_any_certificate: Annotated[
        bool, typer.Option("--trust-any-certificate", help="Accept a camera's own TLS certificate.")
    ] = False,
) -> None:
    """Have 'vidence serve' record a camera, index it and match it against the saved events."""
    with place.connect() as client:
        camera = client.add_camera(
            name,
            url_of(url),
            tags=parse_tags(tag),
            keep=keep,
            keep_matches=keep_matches,
            max_size=max_size,
            replace=replace,
            check=check,
            trust_any_certificate=trust_any_certificate,
        )
    kept = describe_retention(camera.retention)
    say(f"Added {camera.name}. It is recorded while 'vidence serve' runs, and kept {kept}.")


def list_cameras(place: Place, as_json: AsJson = False) -> None:
    """List the cameras, and the state of each."""
    with place.connect() as client:
        cameras = client.cameras()
    if not cameras:
        warn("No camera is added yet: see 'vidence cameras add'.")
    if as_json:
        for camera in cameras:
            print_json(camera)
    else:
        rows = [
            (
                it.name,
                it.state,
                it.address or "",
                decimal(it.size_bytes),
                f"kept {describe_retention(it.retention)}",
                _remark(it),
            )
            for it in cameras
        ]
        print_table(rows, right_aligned=[3])


def _remark(camera: Camera) -> str:
    remarks = ["No 'vidence serve' is running." if camera.state == "waiting" else camera.problem]
    if camera.state != "recording" and camera.recorded_until:
        remarks.append(f"Its footage ends at {_local(camera.recorded_until)}.")
    if camera.lag_seconds > _LAG_SHOWN_SECONDS:
        remarks.append(f"Indexing is {describe_length(camera.lag_seconds)} behind.")
    return " ".join(filter(None, remarks))


def show(
    place: Place,
    name: Name,
    after: Annotated[str | None, typer.Option(metavar="DATE", help="Default: a day before the end.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Default: now.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a camera's recordings, gaps and alerts in clock time."""
    with place.connect() as client:
        timeline = client.camera_timeline(name, after=after, before=before)
    if as_json:
        print_json(timeline)
        return
    rows = [(it.start_time, (it.end_time - it.start_time).total_seconds(), "gap", "") for it in timeline.gaps]
    rows += [
        (it.recorded_at, it.duration_seconds or 0, "recording", it.video_id)
        for it in timeline.recordings
        if it.recorded_at
    ]
    rows += [
        (it.clock_time, it.end_seconds - it.start_seconds, "alert", f"{it.event}  {percent(it.probability)}")
        for it in timeline.matches
        if it.clock_time
    ]
    if not rows:
        warn("Nothing was recorded in that time.")
    print_table(
        [(_local(when), describe_length(seconds), *rest) for when, seconds, *rest in sorted(rows)],
        right_aligned=[1],
    )


def remove(place: Place, name: Name) -> None:
    """Stop recording a camera. Its footage stays until it expires."""
    with place.connect() as client:
        client.remove_camera(name)
    say(f"Removed {name}. To erase its footage now: vidence remove --tag {shlex.quote(f'{CAMERA}={name}')}")


def _local(when: datetime) -> str:
    return f"{when.astimezone():%Y-%m-%d %H:%M:%S}"


COMMANDS: dict[str, Callable[..., None]] = {"add": add, "list": list_cameras, "show": show, "remove": remove}
