"""`retention`, `pin` and `unpin`."""

from typing import Annotated

import typer
from rich.filesize import decimal

from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_json, say
from vidence.client import Filter, Retention

Keep = Annotated[
    str | None, typer.Option(metavar="TIME", help="Delete what is older, such as 14d. Or: forever.")
]
KeepMatches = Annotated[
    str | None, typer.Option(metavar="TIME", help="Keep what has raised an alert this long.")
]
MaxSize = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Delete the oldest beyond this, such as 500GB.")
]
Videos = Annotated[
    list[str] | None,
    typer.Argument(help="Ids or names. Default: all that pass the filters.", show_default=False),
]


def retention(
    place: Place,
    keep: Keep = None,
    keep_matches: KeepMatches = None,
    max_size: MaxSize = None,
    as_json: AsJson = False,
) -> None:
    """Show how long uploads are kept, or set all their limits anew. Files indexed in place always stay."""
    with place.connect() as client:
        if any(it is not None for it in (keep, keep_matches, max_size)):
            client.set_retention(keep=keep, keep_matches=keep_matches, max_size=max_size)
        present = client.retention()
    if as_json:
        print_json(present)
    else:
        say(f"Uploads are kept {describe_retention(present)}.")


def pin(place: Place, where: Filter, videos: Videos = None) -> None:
    """Keep recordings or uploads, whatever their retention."""
    with place.connect() as client:
        say(f"Pinned {count(client.pin(*videos or (), where=where), 'video')}.")


def unpin(place: Place, where: Filter, videos: Videos = None) -> None:
    """Let pinned videos expire again."""
    with place.connect() as client:
        say(f"Unpinned {count(client.unpin(*videos or (), where=where), 'video')}.")


def describe_length(seconds: float) -> str:
    """In the largest unit of which it is at least one."""
    unit, size = next((it for it in (("d", 86_400), ("h", 3600), ("m", 60)) if seconds >= it[1]), ("s", 1))
    return f"{round(seconds / size, 1):g}{unit}"


def describe_retention(limits: Retention) -> str:
    parts = [f"for {describe_length(limits.keep_seconds)}" if limits.keep_seconds else "for ever"]
    parts += (
        [f"matches for {describe_length(limits.keep_matches_seconds)}"] if limits.keep_matches_seconds else []
    )
    return ", ".join(parts + ([f"up to {decimal(limits.max_bytes)}"] if limits.max_bytes else []))
