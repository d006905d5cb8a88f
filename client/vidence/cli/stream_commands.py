"""`upload` and `changes`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.index_commands import SOME_FAILED
from vidence.cli.options import AsJson, Place, parse_tags
from vidence.cli.output import print_json, say
from vidence.client.values import Quality


def upload(
    place: Place,
    file: Annotated[Path, typer.Argument(help="A video file.", readable=False)],
    video_id: Annotated[
        str | None, typer.Option("--id", help="Your own id. New content replaces the old.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag the video.")] = None,
    quality: Annotated[
        Quality, typer.Option(case_sensitive=False, help="How many moments to keep.")
    ] = "default",
    key: Annotated[
        str | None, typer.Option(help="An idempotency key, which makes a repeat harmless.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is searchable.")] = True,
    as_json: AsJson = False,
) -> None:
    """Copy one video into the library, and index it."""
    with place.connect() as client:
        video = client.upload(
            file, video_id=video_id, tags=parse_tags(tag), quality=quality, idempotency_key=key, wait=wait
        )
    if as_json:
        print_json(video)
    else:
        say(f"{video.video_id}: {video.error or video.state}")
    if video.error:
        raise typer.Exit(SOME_FAILED)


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
