"""`index`, `upload`, `describe` and `retry`."""

import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli import progress
from vidence.cli.options import AsJson, AtQuality, Place, parse_tags
from vidence.cli.output import SOME_FAILED, clock, count, label, print_json, say, warn
from vidence.client import Client, Filter, IndexReport
from vidence.client.index_calls import Choice
from vidence.client.indexing import OnProgress
from vidence.common.errors import InvalidInput
from vidence.common.sources.walk import canonical

Tracks = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME,...", help="Of picture, speech, text and sound. Default: all."),
]


def index(
    place: Place,
    paths: Annotated[
        list[str], typer.Argument(help="Video files, and folders or s3://BUCKET/PREFIX to look through.")
    ],
    quality: AtQuality = "default",
    tracks: Tracks = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag every video.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on indexing as the files change.")] = False,
    descriptors: Annotated[bool, typer.Option("--descriptors", help="Then run 'describe'.")] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Leave these out, now and in later scans.")
    ] = None,
    forget_exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Stop leaving these out.")
    ] = None,
    include_removed: Annotated[
        bool, typer.Option("--include-removed", help="Also take the files that you have removed.")
    ] = False,
    remove_clutter: Annotated[
        bool, typer.Option("--remove-clutter", help="Erase indexed videos that scans now pass over.")
    ] = False,
) -> None:
    """Index videos where they are. Known content is skipped, so run it again to resume or to add more."""
    tags = parse_tags(tag)
    if "" in paths:
        raise InvalidInput("A path is empty.")
    if watch and descriptors:
        raise InvalidInput(
            "--descriptors does not go with --watch: run 'vidence describe' when you need them."
        )
    choice = Choice(
        exclude=exclude or [],
        forget_exclude=forget_exclude or [],
        include_removed=include_removed,
        remove_clutter=remove_clutter,
    )

    def with_clutter_told(report: IndexReport) -> IndexReport:
        if report.clutter:
            files = f"{count(len(report.clutter), 'file')}, such as {report.clutter[0]}"
            command = shlex.join(
                ["vidence", "index", "--remove-clutter", *place.arguments(), *map(_absolute, paths)]
            )
            report.notes.append(
                f"Clutter is removed from the library: {files}"
                if remove_clutter
                else f"The library holds clutter or what is excluded: {files}. Remove it with: {command}"
            )
        return report

    with place.connect() as client:
        if watch:
            warn("Watching for changes. Press Ctrl-C to stop.")
            for report in client.watch(
                *paths,
                quality=quality,
                tags=tags,
                tracks=tracks or (),
                on_progress=progress.indexing_lines(),
                **choice,
            ):
                _print(
                    with_clutter_told(report),
                    f"{time.strftime('%X')} Indexed {count(len(report.indexed), 'video')}",
                )
        indexed = _run(
            lambda show: with_clutter_told(
                client.index(
                    *paths, quality=quality, tags=tags, tracks=tracks or (), on_progress=show, **choice
                )
            )
        )
        described = not descriptors or _add_descriptors(client)
    _exit(indexed and described)


def _absolute(path: str) -> str:
    return os.fsdecode(canonical(path))


def upload(
    place: Place,
    file: Annotated[Path, typer.Argument(help="A video file.", readable=False)],
    video_id: Annotated[
        str | None, typer.Option("--id", help="Your own id. New content replaces the old.")
    ] = None,
    tracks: Tracks = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag the video.")] = None,
    quality: AtQuality = "default",
    key: Annotated[
        str | None, typer.Option(help="An idempotency key, which makes a repeat harmless.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is indexed.")] = True,
    as_json: AsJson = False,
) -> None:
    """Copy one video into the library, and index it."""
    with place.connect() as client:
        video = client.upload(
            file,
            video_id=video_id,
            tags=parse_tags(tag),
            quality=quality,
            tracks=tracks or (),
            idempotency_key=key,
            wait=wait,
        )
    if as_json:
        print_json(video)
    else:
        say(f"{video.video_id}: {video.error or video.state}")
    _exit(not video.error)


def describe(
    place: Place,
    relearn: Annotated[
        bool, typer.Option("--relearn", help="Learn new codebooks, and redo all videos.")
    ] = False,
) -> None:
    """Add the hand-made descriptors (SIFT, HOG, MBH and flow) to the videos that lack them."""
    with place.connect() as client:
        _exit(_add_descriptors(client, relearn=relearn))


def _add_descriptors(client: Client, *, relearn: bool = False) -> bool:
    """Say whether all went well."""
    warn("Describing videos. Codebooks are learned first, if there are none.")
    started, tell, failed = time.monotonic(), progress.now_and_then(), 0
    for step in client.add_descriptors(relearn=relearn):
        if step.problem:
            failed += 1
            warn(f"Failed: {step.problem}")
        tell(f"{step.done:,} of {step.total:,} videos")
    elapsed = clock(time.monotonic() - started)
    say(f"Described {count(step.done - failed, 'video')} in {elapsed}, with codebooks {step.codebooks}.")
    return not failed


def retry(
    place: Place,
    where: Filter,
    videos: Annotated[list[str] | None, typer.Argument(help="Ids, names or paths. Default: all.")] = None,
    tracks: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Also add these of speech, text and sound.")
    ] = None,
) -> None:
    """Index failed videos again, and resume pending ones."""
    with place.connect() as client:
        _exit(
            _run(lambda show: client.retry(*videos or (), where=where, tracks=tracks or (), on_progress=show))
        )


def _run(work: Callable[[OnProgress], IndexReport]) -> bool:
    """Say whether all went well."""
    started = time.monotonic()
    try:
        with progress.indexing() as on_progress:
            report = work(on_progress)
    except KeyboardInterrupt:
        warn("Interrupted. What is done is kept: run the same command again to go on.")
        raise
    _print(report, f"Indexed {count(len(report.indexed), 'video')} in {clock(time.monotonic() - started)}")
    return not (report.failed or report.problems)


def _exit(went_well: bool) -> None:
    if not went_well:
        raise typer.Exit(SOME_FAILED)


def _print(report: IndexReport, opening: str) -> None:
    for video in report.indexed:
        for warning in filter(None, (video.warning, *video.track_errors)):
            warn(f"Warning: {label(video)}: {warning}")
    for problem in [*report.problems, *(f"{label(video)}: {video.error}" for video in report.failed)]:
        warn(f"Failed: {problem}")
    for note in report.notes:
        warn(note)
    parts = [
        opening,
        report.unchanged and f"{report.unchanged:,} already indexed",
        report.failed and f"{len(report.failed):,} failed",
        report.redated and f"{count(report.redated, 'date')} mended",
        report.missing and f"{report.missing:,} now missing",
        report.removed_earlier and f"{report.removed_earlier:,} left out as removed (see --include-removed)",
        report.passed_over and f"{count(report.passed_over, 'other file')} passed over",
    ]
    say(", ".join(str(part) for part in parts if part) + ".")
    sys.stdout.flush()
