"""`list`, `show`, `tag`, `date`, `remove`, `status` and `changes`."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place, none_passes, parse_tags
from vidence.cli.output import (
    clock,
    count,
    describe_moment,
    label,
    local_time,
    print_json,
    print_table,
    say,
    warn,
)
from vidence.client import Filter, Video, WeakenedEvent
from vidence.common.errors import InvalidInput
from vidence.common.timestamps import notes_on_undated, parse_seconds

_DATE_SOURCES = {
    "name": "from the file's name",
    "sidecar": "from a sidecar file",
    "container": "from the file's creation time",
    "camera": "from the date of filming in the file",
    "user": "set by a user",
}


def list_videos(place: Place, where: Filter, as_json: AsJson = False) -> None:
    """List the library's videos."""
    listed = False
    with place.connect() as client:
        for video in client.videos(where):
            listed = True
            if as_json:
                print_json(video)
            else:
                length = clock(video.duration_seconds) if video.duration_seconds else "-"
                notes = "".join(
                    f"  ({note})"
                    for note in (_tags(video), video.error, video.warning, *video.track_errors)
                    if note
                )
                say(f"{video.video_id:16}  {video.state:10}  {length:>7}  {label(video)}{notes}")
        undated = client.status(where).undated if where.recorded_after or where.recorded_before else 0
    for note in notes_on_undated(undated):
        warn(note)
    if not listed and not as_json:
        empty = "The library is empty: add videos with 'vidence index FOLDER'."
        warn(empty if where == Filter() else none_passes())


def show(
    place: Place,
    video: Annotated[str, typer.Argument(help="An id, a file name or a path.")],
    as_json: AsJson = False,
) -> None:
    """Show one video, and what was seen in each of its microshots."""
    with place.connect() as client:
        found = client.get(video)
        moments = client.microshots(found.video_id)
    if as_json:
        print_json(found, moments=moments)
        return
    facts = [
        ("id", found.video_id),
        ("name", found.name),
        *(("path", path) for path in found.paths),
        ("state", found.state),
        ("tracks", ", ".join(f"{name} {track.state}" for name, track in found.tracks.items())),
        *(("error", error) for error in (found.error, *found.track_errors)),
        ("warning", found.warning),
        ("tags", _tags(found)),
        ("recorded", _recorded(found)),
        ("duration", found.duration_seconds and clock(found.duration_seconds, tenths=True)),
        ("size", found.width and f"{found.width}×{found.height}"),
        ("quality", found.quality),
        *(
            ("" if number else "microshots", describe_moment(moment, found))
            for number, moment in enumerate(moments)
        ),
    ]
    print_table([(name, str(value)) for name, value in facts if value])


def _recorded(video: Video) -> str:
    if not (video.recorded_at and video.date_source):
        return ""
    zone = "" if video.day_only else f" {video.recorded_at.astimezone():%Z}"
    return f"{local_time(video.recorded_at, video)}{zone} ({_DATE_SOURCES[video.date_source]})"


def date(
    place: Place,
    where: Filter,
    videos: Annotated[list[str] | None, typer.Argument(help="Ids, file names or paths.")] = None,
    to: Annotated[
        str | None, typer.Option("--set", metavar="DATE", help="A day, or the time at which they begin.")
    ] = None,
    shift: Annotated[
        str | None, typer.Option(metavar="TIME", help="Move their dates, as by 1h30m or -365d.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the dates that were found.")] = False,
) -> None:
    """Correct when the named videos, or all that pass the filters, were recorded."""
    if (to is not None) + (shift is not None) + reset != 1:
        raise InvalidInput(
            "Give one of --set, --shift and --reset, as in 'vidence date a.mp4 --set 2020-03-14'."
        )
    seconds = None
    if shift is not None:
        if (seconds := parse_seconds(shift.lstrip("+-"))) is None:
            raise InvalidInput(f"'{shift}' is not a length of time: write it as 1h30m or -365d.")
        seconds *= -1 if shift.startswith("-") else 1
    with place.connect() as client:
        dated = client.set_date(*videos or (), recorded_at=to, shift_seconds=seconds, where=where)
    say(f"Dated {count(dated, 'video')}.")


def tag(
    place: Place,
    where: Filter,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="VIDEO... NAME=VALUE", help="The videos, then the tags to set."),
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove this tag.")] = None,
) -> None:
    """Set or remove tags on the named videos, or on all that pass the filters."""
    arguments = arguments or []
    # With no filter the first argument must be a video, even if its name holds "=".
    videos = [it for n, it in enumerate(arguments) if "=" not in it or (n == 0 and where == Filter())]
    tags = parse_tags(it for it in arguments if it not in videos)
    if not (tags or remove):
        raise InvalidInput("Name a video and then a tag, as in 'vidence tag clip.mp4 place=Rome'.")
    with place.connect() as client:
        say(f"Tagged {count(client.tag(*videos, tags=tags, remove=remove or (), where=where), 'video')}.")


def remove(
    place: Place,
    where: Filter,
    videos: Annotated[list[str] | None, typer.Argument(help="Ids, file names or paths.")] = None,
    keep_examples: Annotated[
        bool, typer.Option("--keep-examples", help="Leave saved events the frames that they have judged.")
    ] = False,
) -> None:
    """Erase the named videos, or all that pass the filters, from the library. Your files are not touched."""
    with place.connect() as client:
        removed = client.remove(*videos or (), where=where, keep_examples=keep_examples)
    say(f"Removed {count(removed, 'video')} from the library.")
    _tell_of(removed.weakened_events)


def _tell_of(weakened: Sequence[WeakenedEvent]) -> None:
    for event in weakened:
        owner = "".join(f" of {name}={value}" for name, value in event.confined_to.items())
        outcome = ", and matches nothing until it gets words or an example" * event.is_empty
        warn(
            f"Warning: the event '{event.name}'{owner} lost {count(event.lost_examples, 'example')}{outcome}."
        )


def erase_customer(
    place: Place,
    tag: Annotated[
        str, typer.Argument(metavar="NAME=VALUE", help="The tag that its tokens are confined to.")
    ],
) -> None:
    """Erase all that a customer has: its videos, saved events and example files."""
    [(name, value)] = parse_tags([tag]).items()
    with place.connect() as client:
        erased = client.erase_customer(name, value)
    counts = (
        count(erased.videos, "video"),
        count(erased.events, "event"),
        count(erased.example_files, "example file"),
    )
    say("Erased {}, {} and {}.".format(*counts))
    _tell_of(erased.weakened_events)


def status(place: Place, where: Filter, as_json: AsJson = False) -> None:
    """Count the videos in each state."""
    with place.connect() as client:
        totals = client.status(where)
    for note in notes_on_undated(totals.undated):
        warn(note)
    if as_json:
        print_json(totals)
        return
    counts = dataclasses.asdict(totals)
    rows = [
        (name, f"{counts[name]:,}") for name in ("searchable", "pending", "failed", "missing", "microshots")
    ]
    print_table([*rows, ("duration", clock(totals.duration_seconds)), ("model", totals.model or "none yet")])


def changes(
    place: Place,
    cursor: Annotated[int | None, typer.Option(min=0, help="Start after this change. Default: now.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print each change to the library as it happens, until stopped."""
    with place.connect() as client:
        for change in client.changes(client.status().cursor if cursor is None else cursor):
            if as_json:
                print_json(change)
            else:
                name = change.video.name if change.video else ""
                say(f"{change.cursor}  {change.kind:10}  {change.video_id}  {name}")
            sys.stdout.flush()


def _tags(video: Video) -> str:
    return ", ".join(f"{name}={value}" for name, value in video.tags.items())
